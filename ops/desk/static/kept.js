// Typed text is kept in this browser until it is sent, or for a week. So are a group's unticked reviews.

const PREFIX = "rejoinder:typed:";
const WEEK = 7 * 24 * 3600 * 1000;
const account = document.querySelector("meta[name=account]").content;
const nameOf = (keep) => `${PREFIX}${account}:${keep}`;
const offered = (field) => field.dataset.offered ?? field.defaultValue;
const members = (field) => [...(field.form?.querySelectorAll("[name=member]") ?? [])];
const read = (field) => JSON.parse(localStorage.getItem(nameOf(field.dataset.keep)));
const write = (name, what) => localStorage.setItem(name, JSON.stringify({ ...what, at: Date.now() }));

function keep(field) {
  const name = nameOf(field.dataset.keep);
  const ticked = members(field).filter((box) => box.checked).map((box) => box.value);
  if (field.value.trim() === offered(field).trim()) localStorage.removeItem(name);
  else write(name, { text: field.value, replies: field.dataset.replies, ticked });
}

// Text belongs to the reply that was due when it was typed, and to the reviews that were ticked.
function belongsIn(field, { replies = "0", ticked = [] }) {
  const anyWaits = members(field).some((box) => ticked.includes(box.value));
  return replies === (field.dataset.replies ?? "0") && (anyWaits || !ticked.length);
}

function restore(field) {
  // What the server gave back is newer than anything kept.
  if (!("returned" in field.dataset)) {
    const kept = read(field);
    if (!kept || !belongsIn(field, kept)) return;
    field.value = kept.text;
    if (kept.text.trim() !== offered(field).trim()) field.closest("details")?.setAttribute("open", "");
  }
  keep(field);
}

// What someone else's reply overtook can be read and copied, and is in no editor.
function showUnsent(field) {
  const kept = read(field);
  const editor = document.getElementById("reply");
  if ("returned" in field.dataset || !kept || (editor && belongsIn(editor, kept))) return;
  field.value = kept.text;
  field.closest("#unsent").hidden = kept.text.trim() === offered(field).trim();
}

function keepUnticked(box) {
  const name = nameOf(`unticked:${box.dataset.keepUnticked}`);
  if (localStorage.getItem(name)) box.checked = false;
  box.addEventListener("change", () => (box.checked ? localStorage.removeItem(name) : write(name, {})));
}

export function keepTypedText() {
  for (const name of Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))) {
    if (JSON.parse(localStorage.getItem(name)).at < Date.now() - WEEK) localStorage.removeItem(name);
  }
  const sent = document.querySelector("[data-sent]")?.dataset.sent;
  if (sent) localStorage.removeItem(nameOf(sent));

  document.querySelectorAll("[data-keep-unticked]").forEach(keepUnticked);
  document.querySelectorAll("[data-keep][readonly]").forEach(showUnsent);
  for (const field of document.querySelectorAll("[data-keep]:not([readonly])")) {
    restore(field);
    for (const part of [field, ...members(field)]) part.addEventListener("input", () => keep(field));
    if ("forgetOnSubmit" in field.dataset) {
      field.form.addEventListener("submit", () => localStorage.removeItem(nameOf(field.dataset.keep)));
    }
  }
}
