// Typed text is kept in this browser until it is sent, or for a week.

const PREFIX = "rejoinder:typed:";
const WEEK = 7 * 24 * 3600 * 1000;
const account = document.querySelector("meta[name=account]").content;
const nameOf = (keep) => `${PREFIX}${account}:${keep}`;
const offered = (field) => field.dataset.offered ?? field.defaultValue;

function keep(field) {
  const name = nameOf(field.dataset.keep);
  if (field.value.trim() === offered(field).trim()) localStorage.removeItem(name);
  else localStorage.setItem(name, JSON.stringify({ text: field.value, at: Date.now() }));
}

function restore(field) {
  // What the server gave back is newer than anything kept.
  if (!("returned" in field.dataset)) {
    const kept = JSON.parse(localStorage.getItem(nameOf(field.dataset.keep)));
    if (!kept) return;
    field.value = kept.text;
    if (kept.text.trim() !== offered(field).trim()) {
      field.closest("#unsent")?.removeAttribute("hidden");
      field.closest("details")?.setAttribute("open", "");
    }
  }
  keep(field);
}

export function keepTypedText() {
  for (const name of Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))) {
    if (JSON.parse(localStorage.getItem(name)).at < Date.now() - WEEK) localStorage.removeItem(name);
  }
  const sent = document.querySelector("[data-sent]")?.dataset.sent;
  if (sent) localStorage.removeItem(nameOf(sent));

  for (const field of document.querySelectorAll("[data-keep]")) {
    restore(field);
    field.addEventListener("input", () => keep(field));
    if ("forgetOnSubmit" in field.dataset) {
      field.form.addEventListener("submit", () => localStorage.removeItem(nameOf(field.dataset.keep)));
    }
  }
}
