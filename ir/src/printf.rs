//! `printf`: its format strings, the records that a kernel writes, and turning those into text.
//!
//! The buffer is slots of eight bytes. The first has two words: the count of bytes reserved so far, and how many bytes the
//! buffer has beyond [`BUFFER_BYTES`]. Each record is whole slots: its size,
//! its format as a string, and an item for each conversion. A string is its length and then its bytes. A number
//! is its [`number_header`] and then a slot for each lane.

use fish_printf::{Arg, printf_c_locale};

use crate::float::Format;
use crate::launch::NdRange;
use crate::types::sign_extend;
use crate::{Type, little_endian};

/// OpenCL's minimum.
pub const BUFFER_BYTES: u64 = 1 << 20;
pub const SLOT: u64 = 8;
/// A record whose format starts with this is no output: it says why the launch has failed.
pub const ASSERTION_MARK: &str = "\u{1}failed: ";
/// A format can ask for gigabytes of padding.
const MAX_DIGITS: usize = 4;
const FLAGS: [char; 5] = ['-', '+', ' ', '#', '0'];

/// A record takes far more than its text, so a launch gets this much more for each work-item, up to a limit.
const BYTES_FOR_AN_ITEM: u64 = 256;
const MAX_EXTRA_BYTES: u64 = 7 << 20;

/// The size of the buffer for a launch, and what its first slot starts as.
pub fn buffer_for(range: &NdRange) -> (usize, [u8; SLOT as usize]) {
    let items = range.global.into_iter().fold(1, u64::saturating_mul);
    let extra = items.saturating_mul(BYTES_FOR_AN_ITEM).min(MAX_EXTRA_BYTES) / BUFFER_BYTES * BUFFER_BYTES;
    ((BUFFER_BYTES + extra) as usize, (extra << 32).to_le_bytes())
}

pub enum Piece<'a> {
    Text(&'a str),
    Conversion(Conversion<'a>),
}

pub struct Conversion<'a> {
    /// The flags, the width and the precision.
    layout: &'a str,
    /// The width that `hh` or `h` narrows an integer to.
    narrowed: Option<u32>,
    pub kind: char,
}

/// Takes a format apart, or gives the rest of it from the first conversion that OpenCL does not have.
pub fn parse_format(mut format: &str) -> Result<Vec<Piece<'_>>, &str> {
    let mut pieces = Vec::new();
    while let Some((text, rest)) = format.split_once('%') {
        pieces.push(Piece::Text(text));
        let is_digit = |c: char| c.is_ascii_digit();
        let after_width = rest.trim_start_matches(FLAGS).trim_start_matches(is_digit);
        let after_layout =
            after_width.strip_prefix('.').map_or(after_width, |digits| digits.trim_start_matches(is_digit));
        let after_lanes =
            after_layout.strip_prefix('v').map_or(after_layout, |lanes| lanes.trim_start_matches(is_digit));
        let after_length = after_lanes.trim_start_matches(['h', 'l', 'z', 't', 'j']);
        let layout = &rest[..rest.len() - after_layout.len()];
        let narrowed = match &after_lanes[..after_lanes.len() - after_length.len()] {
            "hh" => Some(8),
            "h" => Some(16),
            _ => None,
        };
        let is_modest = layout.split(|c| !is_digit(c)).all(|digits| digits.len() <= MAX_DIGITS);
        pieces.push(match after_length.chars().next() {
            Some('%') => Piece::Text("%"),
            Some(kind) if is_modest && "diouxXfFeEgGaAcsp".contains(kind) => {
                Piece::Conversion(Conversion { layout, narrowed, kind })
            }
            _ => return Err(&format[text.len()..]),
        });
        format = &after_length[1..];
    }
    pieces.push(Piece::Text(format));
    Ok(pieces)
}

pub fn number_header(ty: Type) -> u64 {
    u64::from(ty.bits()) << 8 | u64::from(ty.lanes)
}

/// What the records of a buffer say.
#[derive(Default)]
pub struct Rendered {
    pub text: String,
    /// Some did not fit.
    pub is_cut: bool,
    /// The first failed assertion.
    pub failure: Option<String>,
}

pub fn render(buffer: &[u8]) -> Rendered {
    let mut reader = Reader(buffer);
    let reserved = reader.slot().unwrap_or(0) as u32 as usize;
    let is_cut = reserved > reader.0.len();
    let mut reader = Reader(&reader.0[..reserved.min(reader.0.len())]);
    let mut text = Vec::new();
    let mut failure = None;
    while let Some(record) = reader.slot().and_then(|size| reader.bytes(size.checked_sub(SLOT)?)) {
        let start = text.len();
        Reader(record).render_record(&mut text);
        if Reader(record).string().is_some_and(|format| format.starts_with(ASSERTION_MARK.as_bytes())) {
            let message = text.split_off(start);
            failure.get_or_insert_with(|| String::from_utf8_lossy(&message).replacen(ASSERTION_MARK, "", 1));
        }
    }
    // Widths count bytes, and `%c` may print a character byte by byte, so we decode UTF-8 only at the end.
    Rendered { text: String::from_utf8_lossy(&text).into_owned(), is_cut, failure }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        let slots = self.0.split_off(..usize::try_from(count.checked_next_multiple_of(SLOT)?).ok()?)?;
        Some(&slots[..count as usize])
    }

    fn slot(&mut self) -> Option<u64> {
        self.bytes(SLOT).map(little_endian)
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        self.slot().and_then(|length| self.bytes(length))
    }

    /// Stops where the record makes no sense, since a faulty kernel may have written over it.
    fn render_record(&mut self, text: &mut Vec<u8>) -> Option<()> {
        let format = String::from_utf8_lossy(self.string()?);
        // A format that the kernel chose at run time has not been checked.
        for piece in parse_format(&format).unwrap_or_else(|_| vec![Piece::Text(&format)]) {
            match piece {
                Piece::Text(literal) => text.extend(literal.bytes()),
                Piece::Conversion(conversion @ Conversion { kind: 's', .. }) => {
                    conversion.write_bytes(text, self.string()?)
                }
                Piece::Conversion(conversion) => {
                    let header = self.slot()?;
                    let bits = Some((header >> 8) as u32).filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
                    for lane in 0..header as u8 {
                        text.extend((lane > 0).then_some(b','));
                        conversion.write_number(text, self.slot()?, bits)?;
                    }
                }
            }
        }
        Some(())
    }
}

impl Conversion<'_> {
    pub fn takes_float(&self) -> bool {
        "fFeEgGaA".contains(self.kind)
    }

    fn write_number(&self, text: &mut Vec<u8>, lane: u64, bits: u32) -> Option<()> {
        let width = self.narrowed.unwrap_or(bits);
        let argument = match self.kind {
            _ if self.takes_float() => Arg::Float(Format(bits).decode(lane)),
            'd' | 'i' => Arg::SInt(sign_extend(lane, width), 64),
            'c' => {
                self.write_bytes(text, &[lane as u8]);
                return Some(());
            }
            _ => Arg::UInt(lane & Type::int(width).mask()),
        };
        let mut digits = String::new();
        printf_c_locale(&mut digits, format!("%{}{}", self.layout, self.kind).as_str(), &mut [argument]).ok()?;
        text.extend(digits.bytes());
        Some(())
    }

    fn write_bytes(&self, text: &mut Vec<u8>, bytes: &[u8]) {
        let mut sizes = self.layout.trim_start_matches(FLAGS).split('.').map(|size| size.parse().unwrap_or(0));
        let width: usize = sizes.next().unwrap_or(0);
        let precision = sizes.next().filter(|_| self.kind == 's');
        let bytes = &bytes[..bytes.len().min(precision.unwrap_or(usize::MAX))];
        let padding = vec![b' '; width.saturating_sub(bytes.len())];
        text.extend(if self.layout.contains('-') { [bytes, &padding] } else { [&padding, bytes] }.concat());
    }
}
