//! The tokens of LLVM assembly. Strings and comments may hold any bytes.

use std::borrow::Cow;

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip br"[ \t\r\n]+")]
// LLVM writes the file's name in the first comment as it is, even with a carriage return in it.
#[logos(skip(br";[^\r\n]*|; ModuleID = '[^\n]*'\n", allow_greedy = true))]
#[logos(skip br"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Token {
    /// A keyword, or a type such as `i32`.
    #[regex(br"[a-zA-Z_][a-zA-Z0-9_]*")]
    Word,
    /// The name of a block or of a field, with its colon.
    #[regex(br#"([-a-zA-Z$._0-9]+|"[^"]*"):"#)]
    Label,
    #[regex(br"-?[0-9]+")]
    #[regex(br"[us]0x[0-9a-fA-F]+", priority = 20)]
    Integer,
    #[regex(br"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    #[regex(br"(0x[HKLMR]?|f0x)[0-9a-fA-F]+", priority = 20)]
    #[regex(br"[-+](inf|qnan|s?nan\(0x[0-9a-fA-F]+\))")]
    Float,
    #[regex(br#""[^"]*""#)]
    String,
    /// An array of bytes, as in `c"text\00"`.
    #[regex(br#"c"[^"]*""#)]
    Bytes,
    #[regex(br#"@([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Global,
    #[regex(br#"%([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Local,
    #[regex(br#"\$([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Comdat,
    #[regex(br"![-a-zA-Z$._\\][-a-zA-Z$._0-9\\]*")]
    MetadataName,
    #[regex(br"![0-9]+")]
    MetadataNumber,
    #[regex(br"#[0-9]+")]
    AttributeGroup,
    #[regex(br"#dbg_[a-z_]+")]
    DebugRecord,
    /// An entry of the summary for link-time optimisation.
    #[regex(br"\^[0-9]+")]
    Summary,
    #[token(b"!")]
    Exclamation,
    #[token(b"=")]
    Equals,
    #[token(b",")]
    Comma,
    #[token(b":")]
    Colon,
    #[token(b"*")]
    Star,
    #[token(b"|")]
    Bar,
    #[token(b"...")]
    Ellipsis,
    #[token(b"(")]
    OpenParen,
    #[token(b")")]
    CloseParen,
    #[token(b"[")]
    OpenBracket,
    #[token(b"]")]
    CloseBracket,
    #[token(b"{")]
    OpenBrace,
    #[token(b"}")]
    CloseBrace,
    #[token(b"<")]
    OpenAngle,
    #[token(b">")]
    CloseAngle,
    /// Bytes that are no token.
    Invalid,
    End,
}

impl Token {
    /// What to call it where it is missing.
    pub fn description(self) -> &'static str {
        match self {
            Token::Word => "a keyword",
            Token::Label => "a label",
            Token::Integer => "an integer",
            Token::Float => "a floating-point number",
            Token::String | Token::Bytes => "a string",
            Token::Global => "a name that starts with `@`",
            Token::Local => "a name that starts with `%`",
            Token::Comdat => "a name that starts with `$`",
            Token::MetadataName | Token::MetadataNumber | Token::Exclamation => "metadata",
            Token::AttributeGroup => "a group of attributes",
            Token::DebugRecord => "a debug record",
            Token::Summary => "a summary",
            Token::Equals => "`=`",
            Token::Comma => "`,`",
            Token::Colon => "`:`",
            Token::Star => "`*`",
            Token::Bar => "`|`",
            Token::Ellipsis => "`...`",
            Token::OpenParen => "`(`",
            Token::CloseParen => "`)`",
            Token::OpenBracket => "`[`",
            Token::CloseBracket => "`]`",
            Token::OpenBrace => "`{`",
            Token::CloseBrace => "`}`",
            Token::OpenAngle => "`<`",
            Token::CloseAngle => "`>`",
            Token::Invalid => "something else",
            Token::End => "the end of the text",
        }
    }
}

/// The bytes that a name or a string stands for. In quotes, `\\` is a backslash and `\0A` a byte.
pub fn unquoted(text: &[u8]) -> Cow<'_, [u8]> {
    let [b'"', content @ .., b'"'] = text else { return Cow::Borrowed(text) };
    if !content.contains(&b'\\') {
        return Cow::Borrowed(content);
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(content.len());
    let mut rest = content;
    loop {
        rest = match *rest {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => {
                bytes.push(b'\\');
                &rest[2..]
            }
            [b'\\', high, low, ..] if let Some((high, low)) = digit(high).zip(digit(low)) => {
                bytes.push((high * 16 + low) as u8);
                &rest[3..]
            }
            [byte, ..] => {
                bytes.push(byte);
                &rest[1..]
            }
        };
    }
}
