//! Metadata nodes of every kind. Specialised ones are read by their common syntax, so a new field needs no change.

use super::types::is_type_word;
use super::{Entry, Name, Parser, Token, ascii, unquoted};
use crate::Result;
use crate::llvm::{Attachments, Metadata, Node, NodeId};

impl<'a> Parser<'a> {
    /// `!5 = ...`
    pub(super) fn node_definition(&mut self) -> Result<()> {
        let name = Name::new(&self.text[1..]);
        let entry = self.numbered_node()?;
        let id = entry.id;
        if std::mem::replace(&mut entry.is_defined, true) {
            return self.reject(format!("{} is defined twice", name.quoted('!')));
        }
        self.expect(Token::Equals)?;
        self.module.nodes[id.0 as usize] = self.node_content()?;
        Ok(())
    }

    /// `!name = !{!1, !2}`
    pub(super) fn named_nodes(&mut self) -> Result<()> {
        let name = ascii(&self.advance()[1..]);
        for token in [Token::Equals, Token::Exclamation, Token::OpenBrace] {
            self.expect(token)?;
        }
        let nodes = self.list_until(Token::CloseBrace, Self::node)?;
        self.module.named_nodes.0.extend(nodes.into_iter().map(|node| (name, node)));
        Ok(())
    }

    /// `!name !5`
    pub(super) fn attachment(&mut self) -> Result<(&'a str, NodeId)> {
        let name = ascii(&self.expect(Token::MetadataName)?[1..]);
        Ok((name, self.node()?))
    }

    /// Those of a function, which have no commas between them.
    pub(super) fn attachments(&mut self) -> Result<Attachments<'a>> {
        let mut attachments = Attachments::default();
        while self.token == Token::MetadataName {
            attachments.0.push(self.attachment()?);
        }
        Ok(attachments)
    }

    fn numbered_node(&mut self) -> Result<&mut Entry<NodeId>> {
        let line = self.line();
        let name = self.name(Token::MetadataNumber)?;
        let nodes = &mut self.module.nodes;
        Ok(self.nodes.entry(name).or_insert_with(|| Entry { id: add(nodes, Node::default()), is_defined: false, line }))
    }

    pub(super) fn node(&mut self) -> Result<NodeId> {
        if self.token == Token::MetadataNumber {
            return self.numbered_node().map(|entry| entry.id);
        }
        let node = self.nested("metadata nodes", Self::node_content)?;
        Ok(add(&mut self.module.nodes, node))
    }

    fn node_content(&mut self) -> Result<Node<'a>> {
        self.eat_word("distinct");
        if self.token == Token::MetadataName {
            let kind = ascii(&self.advance()[1..]);
            self.expect(Token::OpenParen)?;
            return Ok(Node { kind, fields: self.list_until(Token::CloseParen, Self::field)? });
        }
        self.expect(Token::Exclamation)?;
        self.tuple()
    }

    fn tuple(&mut self) -> Result<Node<'a>> {
        self.expect(Token::OpenBrace)?;
        Ok(Node { kind: "", fields: self.list_until(Token::CloseBrace, |parser| Ok(("", parser.metadata()?)))? })
    }

    /// An operand of a tuple, of a debug record or of a call.
    pub(super) fn metadata(&mut self) -> Result<Metadata<'a>> {
        match self.token {
            Token::Exclamation if self.peek() == Token::String => {
                self.advance();
                Ok(Metadata::String(unquoted(self.advance())))
            }
            Token::Exclamation | Token::MetadataName | Token::MetadataNumber => self.node().map(Metadata::Node),
            _ if self.word == "distinct" => self.node().map(Metadata::Node),
            _ if self.word == "null" => self.expect(Token::Word).map(|_| Metadata::Null),
            _ => self.typed_value().map(|(value, _)| Metadata::Value(value)),
        }
    }

    fn field(&mut self) -> Result<(&'a str, Metadata<'a>)> {
        let name = if self.token == Token::Label { ascii(self.advance()).trim_end_matches(':') } else { "" };
        let is_plain_word = !matches!(self.word, "" | "null" | "distinct") && !is_type_word(self.word);
        let value = match self.token {
            Token::String => Metadata::String(unquoted(self.advance())),
            Token::OpenBrace if name == "operands" => {
                let tuple = self.nested("metadata nodes", Self::tuple)?;
                Metadata::Node(add(&mut self.module.nodes, tuple))
            }
            _ if is_plain_word || self.token == Token::Integer => self.words()?,
            _ => self.metadata()?,
        };
        Ok((name, value))
    }

    /// A number, a word, or several with `|` between them.
    fn words(&mut self) -> Result<Metadata<'a>> {
        let start = self.lexer.span().start;
        self.advance();
        while self.eat(Token::Bar) {
            if !self.eat(Token::Integer) {
                self.expect(Token::Word)?;
            }
        }
        let text = ascii(&self.lexer.source()[start..self.previous_end]);
        Ok(text.parse().map_or(Metadata::String(text.as_bytes().into()), Metadata::Integer))
    }
}

fn add<'a>(nodes: &mut Vec<Node<'a>>, node: Node<'a>) -> NodeId {
    nodes.push(node);
    NodeId(nodes.len() as u32 - 1)
}
