// Advisories are written in Markdown. Only its tokens are used, so raw HTML stays text and no image is loaded.
import { lexer, type MarkedToken, type Token } from "marked";
import type { ComponentChildren } from "preact";
import { Outside, Prose } from "./parts.js";

/** The lexer is slow on some long texts, so a text longer than this is shown as plain text. */
const MAX_LENGTH = 20_000;

function renderToken(token: MarkedToken): ComponentChildren {
  const inner = (tokens: Token[]): ComponentChildren => (tokens as MarkedToken[]).map(renderToken);
  switch (token.type) {
    case "heading":
      return <h3>{inner(token.tokens)}</h3>;
    case "paragraph":
      return <p>{inner(token.tokens)}</p>;
    case "list": {
      const items = token.items.map((item) => <li>{inner(item.tokens)}</li>);
      return token.ordered ? <ol>{items}</ol> : <ul>{items}</ul>;
    }
    case "code":
    case "table":
      return <pre tabIndex={0}>{token.type === "code" ? token.text : token.raw}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <b>{inner(token.tokens)}</b>;
    case "em":
      return <i>{inner(token.tokens)}</i>;
    case "link":
    case "image":
      return <Outside url={token.href}>{token.text || token.href}</Outside>;
    case "blockquote":
    case "text":
      return token.tokens ? inner(token.tokens) : token.text;
    default:
      return token.raw;
  }
}

export function Markdown({ children: text }: { children: string | null }) {
  // Deeply nested quotes, lists or emphasis are also shown as plain text, because the lexer recurses once per level.
  if (text === null || text.length > MAX_LENGTH || /([>*_-] *){100}/.test(text)) return <Prose>{text}</Prose>;
  return <div class="markdown">{(lexer(text) as MarkedToken[]).map(renderToken)}</div>;
}
