// Keeps forms safe from a double click and from Back. Every form also works without this script.
const DOUBLE_CLICK_MILLISECONDS = 2000;

/** @type {WeakMap<EventTarget, number>} */
const sentAt = new WeakMap();

addEventListener("submit", (event) => {
  const { target: form, timeStamp } = event;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  if (timeStamp - (sentAt.get(form) ?? -Infinity) < DOUBLE_CLICK_MILLISECONDS) event.preventDefault();
  else sentAt.set(form, timeStamp);
});

// After Back, a form of filters must show those of the results below it, and not the ones that were chosen last.
addEventListener("pageshow", ({ persisted }) => {
  for (const form of document.forms) {
    sentAt.delete(form);
    if (persisted && form.method === "get") form.reset();
  }
});
