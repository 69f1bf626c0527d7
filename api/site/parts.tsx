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
export const advisoryPath = (id: string): string => `/advisory/${encodeURIComponent(id.toWellFormed())}`;

export function packagePath(name: string, ecosystem?: string | null, version?: string | null): string {
  const query = new URLSearchParams({ ...(ecosystem && { ecosystem }), ...(version && { version }) }).toString();
  return `/package/${encodeURIComponent(name.toWellFormed())}${query && `?${query}`}`;
}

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
    <a class="id" href={cveId(id) === null ? advisoryPath(id) : `/cve/${id}`}>
      {id}
    </a>
  );
}

/** Shows the first few of some items, and folds the rest away under their count. */
export function FirstFew({ items, most }: { items: readonly ComponentChildren[]; most: number }) {
  return (
    <>
      {items.slice(0, most)}
      {items.length > most && (
        <details>
          <summary>{(items.length - most).toLocaleString("en-US")} more</summary>
          {items.slice(most)}
        </details>
      )}
    </>
  );
}

/** Links the ids for which `hasPage` holds. The others stay text. */
export function IdLinks({
  ids,
  most = 20,
  hasPage = () => true,
}: {
  ids: readonly string[];
  most?: number;
  hasPage?: (id: string) => boolean;
}) {
  const items = ids.map((id) => <>{hasPage(id) ? <IdLink id={id} /> : <span class="id">{id}</span>} </>);
  return <FirstFew items={items} most={most} />;
}

export function PackageLinks({
  packages,
  version,
}: {
  packages: readonly { name: string; ecosystems: string[] }[];
  version?: string;
}) {
  const items = packages.map(({ name, ecosystems }) => (
    <p class="tight">
      <a href={packagePath(name, ecosystems.length === 1 ? ecosystems[0] : null, version)}>{name}</a>{" "}
      <span class="muted">{ecosystems.join(", ")}</span>
    </p>
  ));
  return <FirstFew items={items} most={5} />;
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
          <summary>{(rows.length - fold).toLocaleString("en-US")} more</summary>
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
      {references.length > shown.length && <p class="muted">The JSON has the rest.</p>}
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
  // A value from the address that is not on offer is shown too, or the form would drop it in silence.
  const offered = chosen === undefined || chosen in options ? options : { ...options, [chosen]: shorten(chosen, 40) };
  return (
    <label>
      {label}
      <select name={name}>
        {Object.entries(offered).map(([value, words]) => (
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
  if (offset === 0 && total <= limit) return null;
  const [first, last, all] = [offset + 1, Math.min(total, offset + limit), total].map((n) => n.toLocaleString("en-US"));
  return (
    <p class="row">
      {offset > 0 && <a href={from(Math.min(offset, total) - limit)}>Previous</a>}
      <span class="muted">{offset < total ? `${first} to ${last} of ${all}` : `There are only ${all}.`}</span>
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
