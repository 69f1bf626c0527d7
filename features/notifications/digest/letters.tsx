// Writes each email as text and as HTML. The HTML is one narrow column with inline styles, which all mail clients show.
import { renderToString } from "preact-render-to-string";
import { counted, printable } from "../../../domain/common/text.js";
import type { Letter } from "./mailer.js";

export interface LetterSection {
  heading: string;
  url?: string;
  lines: string[];
}

function letter(
  subject: string,
  opening: string,
  sections: LetterSection[],
  links: [label: string, url: string][],
): Letter {
  const blocks = sections.map(({ heading, url, lines }) =>
    [printable(heading), ...lines.map((line) => `- ${printable(line)}`), url].filter(Boolean).join("\n"),
  );
  const page = (
    <html lang="en">
      <head>
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{subject}</title>
      </head>
      <body style="font: 16px/1.5 sans-serif; max-width: 36em; margin: 0 auto; padding: 16px; overflow-wrap: anywhere">
        <p>{opening}</p>
        {sections.map(({ heading, url, lines }) => (
          <>
            <h3>{url === undefined ? heading : <a href={url}>{heading}</a>}</h3>
            <ul>
              {lines.map((line) => (
                <li>{line}</li>
              ))}
            </ul>
          </>
        ))}
        {links.map(([label, url]) => (
          <p>
            <a href={url}>{label}</a>
          </p>
        ))}
      </body>
    </html>
  );
  return {
    subject,
    text: `${[opening, ...blocks, ...links.map(([label, url]) => `${label}:\n${url}`)].join("\n\n")}\n`,
    html: `<!doctype html>${renderToString(page)}`,
  };
}

/** Asks the owner of an address to confirm. It names no follow, since a stranger may have typed anything. */
export function confirmationLetter(baseUrl: string, token: string): Letter {
  const opening =
    "Somebody asked for a weekly digest of vulnerability changes to be sent to this address. If that was not you, do nothing: the request expires in 48 hours.";
  return letter(
    "Confirm your Vulnlake digest",
    opening,
    [],
    [["Review and confirm", `${baseUrl}/digest/confirm/${token}`]],
  );
}

export function manageLetter(baseUrl: string, token: string): Letter {
  return letter(
    "Your Vulnlake digest",
    "This address has a digest already, so nothing was changed. Open this link to add or remove what you follow.",
    [],
    [["Change what you follow", `${baseUrl}/digest/manage/${token}`]],
  );
}

/** Returns the headers by which a mail client offers to unsubscribe with one click. */
function unsubscribeHeaders(url: string): Letter["headers"] {
  // `prepared` keeps the header from being folded, since some servers sign or read it only on one line.
  return {
    "List-Unsubscribe": { prepared: true, value: `<${url}>` },
    "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
  };
}

export function alertsLetter(baseUrl: string, token: string, subject: string, sections: LetterSection[]): Letter {
  const stop = `${baseUrl}/notify/stop/${token}`;
  const links: [string, string][] = [
    ["Change what you follow", `${baseUrl}/account`],
    ["Stop these emails", stop],
  ];
  const written = letter(
    `Vulnlake: ${printable(subject)}`,
    "This has happened in the projects that you follow.",
    sections,
    links,
  );
  return { ...written, headers: unsubscribeHeaders(stop) };
}

export function digestLetter(baseUrl: string, token: string, changed: LetterSection[], unchecked: string[]): Letter {
  const sections =
    unchecked.length > 0 ? [...changed, { heading: "Not checked, or not fully", lines: unchecked }] : changed;
  const links: [string, string][] = [
    ["Change what you follow", `${baseUrl}/digest/manage/${token}`],
    ["Unsubscribe", `${baseUrl}/digest/unsubscribe/${token}`],
  ];
  return {
    ...letter(
      `Vulnlake digest: ${counted(changed.length, "follow")} changed`,
      "This is what has changed since your last digest.",
      sections,
      links,
    ),
    headers: unsubscribeHeaders(`${baseUrl}/api/v1/notify/unsubscribe/${token}`),
  };
}
