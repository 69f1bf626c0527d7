// The small pieces that pages are made of.
import type { ComponentChildren } from "preact";
import type { Reference } from "../../domain/claims/claims.js";
import { cveId } from "../../domain/claims/ids.js";
import { SEVERITIES } from "../../domain/claims/severity.js";
import { isPresent } from "../../domain/common/lists.js";
import { counted, percent, shorten } from "../../domain/common/text.js";
import { type Doubt, preventsNoMatch } from "../../domain/coverage/doubt.js";

export const dayOf = (time: string | null | undefined): string => time?.slice(0, 10) ?? "–";
export const percentOf = (probability: number | null | undefined): string =>
  isPresent(probability) ? percent(probability) : "–";
export const spaced = (word: string): string => word.replaceAll("_", " ");
export const packagePath = (name: string, ecosystem?: string | null): string =>
  `/package/${encodeURIComponent(name.toWellFormed())}${ecosystem ? `?ecosystem=${encodeURIComponent(ecosystem)}` : ""}`;
export const attributePath = (attribute: string): string => `/nixpkgs/cves?attribute=${encodeURIComponent(attribute)}`;

const TONES: Record<string, string> = {
  active: "critical",
  in_affected_range: "high",
  failing: "critical",
  poc: "high",
  stale: "medium",
  not_loaded: "medium",
  ok: "good",
  not_in_affected_range: "good",
  patched: "good",
};

/** A word with its colour, which never stands alone. */
export function Badge({ word, label = spaced(word) }: { word: string; label?: string }) {
  return (
    <span class={`badge ${TONES[word] ?? (SEVERITIES.some((severity) => severity === word) ? word : "unknown")}`}>
      {label}
    </span>
  );
}

export function IdLink({ id }: { id: string }) {
  return (
    <a class="id" href={cveId(id) === null ? `/advisory/${encodeURIComponent(id.toWellFormed())}` : `/cve/${id}`}>
      {id}
    </a>
  );
}

export function IdLinks({ ids, most = 20 }: { ids: readonly string[]; most?: number }) {
  return (
    <>
      {ids.slice(0, most).map((id) => (
        <>
          <IdLink id={id} />{" "}
        </>
      ))}
      {ids.length > most && `and ${ids.length - most} more`}
    </>
  );
}

/** An upstream chose the address, so anything but the web stays text. */
export function Outside({ url, children = url }: { url: string; children?: ComponentChildren }) {
  return /^https?:\/\//i.test(url) ? (
    <a href={url} rel="nofollow noreferrer">
      {children}
    </a>
  ) : (
    <span>{children}</span>
  );
}

interface TableProps {
  label: string;
  headings: string[];
  rows: ComponentChildren[][];
  /** Said in its place when there are no rows. */
  empty?: string;
  /** Further rows are folded away. */
  fold?: number;
}

export function Table({ label, headings, rows, empty, fold = Infinity }: TableProps) {
  const part = (some: ComponentChildren[][], name: string) => (
    <div class="scroll" role="region" aria-label={name} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th scope="col">{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {some.map((row) => (
            <tr>
              {row.map((cell, at) => (
                <td data-heading={headings[at]} class={isPresent(cell) ? undefined : "absent"}>
                  {typeof cell === "number" ? cell.toLocaleString("en-US") : (cell ?? "–")}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
  if (rows.length === 0) return empty ? <p class="muted">{empty}</p> : null;
  return (
    <>
      {part(rows.slice(0, fold), label)}
      {rows.length > fold && (
        <details>
          <summary>{rows.length - fold} more</summary>
          {part(rows.slice(fold), `${label}, continued`)}
        </details>
      )}
    </>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl>
      {Object.entries(facts).map(
        ([name, value]) =>
          Boolean(value) && (
            <>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </>
          ),
      )}
    </dl>
  );
}

export function Prose({ children }: { children: string | null }) {
  const prose = children?.trim() ?? "";
  return prose.length <= 1200 ? (
    <p class="prose">{prose}</p>
  ) : (
    <>
      <p class="prose">{shorten(prose, 700)}</p>
      <details>
        <summary>The whole text</summary>
        <p class="prose">{shorten(prose, 60_000)}</p>
      </details>
    </>
  );
}

export function References({ references }: { references: readonly Reference[] }) {
  const shown = references.slice(0, 200).map(({ url }) => (
    <li>
      <Outside url={url}>{shorten(url, 140)}</Outside>
    </li>
  ));
  return references.length === 0 ? null : (
    <details>
      <summary>{counted(references.length, "reference")}</summary>
      <ul>{shown}</ul>
    </details>
  );
}

export function Choice({
  name,
  label,
  options,
  chosen,
}: {
  name: string;
  label: string;
  options: Record<string, string>;
  chosen?: string;
}) {
  return (
    <label>
      {label}
      <select name={name}>
        {Object.entries(options).map(([value, words]) => (
          <option value={value} selected={value === chosen}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Paging({
  query,
  offset,
  limit,
  total,
}: {
  query: Record<string, string | undefined>;
  offset: number;
  limit: number;
  total: number;
}) {
  const from = (start: number): string =>
    `?${new URLSearchParams({ ...query, offset: String(Math.max(0, start)) }).toString()}`;
  return (
    <p class="row">
      {offset > 0 && <a href={from(offset - limit)}>Previous</a>}
      {offset + limit < total && <a href={from(offset + limit)}>Next</a>}
    </p>
  );
}

export const entriesToOptions = (values: readonly string[], any: string): Record<string, string> => ({
  "": any,
  ...Object.fromEntries(values.map((value) => [value, value])),
});

/** Says why an answer may be incomplete. The age of the data is left to the page's own banner. */
export function Doubts({ doubts }: { doubts: readonly Doubt[] }) {
  return (
    <>
      {doubts.filter(preventsNoMatch).map(({ reason }) => (
        <p class="banner">Not fully checked: {reason}.</p>
      ))}
    </>
  );
}
