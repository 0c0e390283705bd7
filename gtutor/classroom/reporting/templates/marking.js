// Marking in the report. What is typed stays in the browser until `gtutor grade` has taken it.

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */
/**
 * One mark or comment, as marks_elsewhere.py reads it.
 * @typedef {{ time: number, author: string, student: string, column: string, value: string, was: string[], version: number }} Entry
 */

const FORMAT_VERSION = 1;
const footer = /** @type {HTMLElement} */ (document.querySelector("body > footer"));
const status = /** @type {HTMLElement} */ (footer.querySelector("span"));
const fields = /** @type {Field[]} */ ([...document.querySelectorAll("[data-column]")]);
const { assignment, file } = footer.dataset;

/** @type {Map<Field, Entry>} */
const entries = new Map();
let canStore = true;

/** @type {(key: string, value?: string | null) => string | null} Set, remove with null, or get. */
function stored(key, value) {
  const name = `gtutor ${assignment} ${location.pathname} ${key}`;
  try {
    if (value === null) localStorage.removeItem(name);
    else if (value !== undefined) localStorage.setItem(name, value);
    return localStorage.getItem(name);
  } catch {
    canStore = false;
    return value ?? null;
  }
}

const author = stored("author") ?? stored("author", Math.random().toString(36).slice(2)) ?? "";
let savedAt = Number(stored("saved at"));

const keyOf = (/** @type {Field} */ { dataset }) =>
  JSON.stringify([dataset.student, dataset.column]);
/** @type {(field: Field) => field is HTMLInputElement & { type: "checkbox" }} */
const isBox = (field) => field.type === "checkbox";

/** @param {Field} field */
function isWrong({ dataset, value }) {
  if (dataset.most === undefined || value.trim() === "") return false;
  const points = value.trim().replace(",", ".");
  return !/^(\d+\.?\d*|\.\d+)$/.test(points) || Number(points) > Number(dataset.most);
}

/** Show what was typed before, here or in another tab, unless the grades have it by now. */
function restore() {
  for (const field of fields) {
    /** @type {Entry | null} */
    const entry = JSON.parse(stored(keyOf(field)) ?? "null");
    if (!entry) continue;
    if (entry.time <= (JSON.parse(field.dataset.taken ?? "{}")[entry.author] ?? 0)) {
      stored(keyOf(field), null);
      continue;
    }
    if (entry.version !== Number(field.dataset.version)) {
      if (!isBox(field)) tellOfOlder(field, entry.value);
      continue;
    }
    entries.set(field, entry);
    if (isBox(field)) field.checked = entry.value === field.value;
    else if (field.value !== entry.value) field.value = entry.value;
  }
  show();
}

/** @type {Map<Field, HTMLElement>} */
const notices = new Map();

/** @type {(field: Field, value: string) => void} What was typed for earlier work is only shown. */
function tellOfOlder(field, value) {
  const notice = notices.get(field) ?? document.createElement("p");
  const what = field.dataset.most === undefined ? "comment" : "mark";
  notice.textContent = `You typed the ${what} “${value}” for their earlier work. It does not count for this answer.`;
  field.closest(".fields")?.before(notice);
  notices.set(field, notice);
}

/** @param {Field} field */
function note(field) {
  const before = entries.get(field);
  const was = before?.was ?? [field.dataset.stored ?? ""];
  const entry = {
    time: Math.max(Date.now(), savedAt + 1, (before?.time ?? 0) + 1),
    author,
    student: field.dataset.student ?? "",
    column: field.dataset.column ?? "",
    value: isBox(field) && !field.checked ? "" : field.value,
    was: before && before.time <= savedAt ? [...was, before.value] : was,
    version: Number(field.dataset.version),
  };
  entries.set(field, entry);
  notices.get(field)?.remove();
  stored(keyOf(field), JSON.stringify(entry));
  show();
}

const unsaved = () => [...entries.values()].filter(({ time }) => time > savedAt).length;

/** @param {Field} field An old mark counts once it is typed again, or kept. */
function isMarked(field) {
  const { student, old } = field.dataset;
  if (old === undefined || entries.has(field)) return field.value.trim() !== "";
  return fields.some((box) => isBox(box) && box.checked && box.dataset.student === student);
}

function show() {
  for (const field of fields) field.setAttribute("aria-invalid", String(isWrong(field)));
  const wrong = fields.find(isWrong);
  const needed = fields.filter(({ dataset }) => dataset.needed !== undefined);
  const marked = `${needed.filter(isMarked).length} of ${needed.length} marked.`;
  const kept = canStore ? "kept in this browser, but" : "lost if you close this page, and";
  if (wrong) {
    status.textContent = `The points of ${wrong.dataset.student} must be a number from 0 to ${wrong.dataset.most}.`;
  } else if (unsaved()) {
    status.textContent = `${marked} Your changes are ${kept} not saved yet.`;
  } else if (entries.size) {
    status.textContent = `${marked} Now put ${file} beside this report, and run gtutor grade again.`;
  } else {
    status.textContent = `${marked} There is nothing to save.`;
  }
}

function save() {
  const wrong = fields.find(isWrong);
  if (wrong) return wrong.focus();
  const marks = [...entries.values()];
  const text = JSON.stringify({ format_version: FORMAT_VERSION, assignment, marks }, null, 1);
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: file }).click();
  savedAt = Math.max(savedAt, ...marks.map(({ time }) => time));
  stored("saved at", String(savedAt));
  show();
}

for (const field of fields) field.addEventListener("input", () => note(field));
footer.querySelector("button")?.addEventListener("click", save);
addEventListener("storage", restore);
addEventListener("beforeunload", (event) => {
  if (!canStore && unsaved()) event.preventDefault();
});
restore();
