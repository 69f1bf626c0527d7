const LONGEST_SHOWN = 50_000;

/**
 * Sends the request that a form describes, and returns the answer as text to show.
 * @param {HTMLFormElement} form
 */
async function send(form) {
  let path = form.dataset.path ?? "";
  /** @type {string | undefined} */
  let body;
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    if (typeof value !== "string" || value === "") continue;
    if (name === "body") body = value;
    else if (path.includes(`{${name}}`)) path = path.replace(`{${name}}`, encodeURIComponent(value));
    else query.set(name, value);
  }
  const url = query.size > 0 ? `${path}?${query.toString()}` : path;
  const response = await fetch(url, { method: form.dataset.method, body });
  const text = await response.text();
  const shown = response.headers.get("content-type")?.includes("json")
    ? JSON.stringify(JSON.parse(text), null, 2)
    : text;
  return `${response.status} ${url}\n\n${shown.slice(0, LONGEST_SHOWN)}${shown.length > LONGEST_SHOWN ? "\n…" : ""}`;
}

for (const form of document.forms) {
  const button = form.querySelector("button");
  const output = form.querySelector("pre");
  if (!button || !output) continue;
  button.hidden = false;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    output.hidden = false;
    void send(form)
      .catch(String)
      .then((answer) => (output.textContent = answer));
  });
}
