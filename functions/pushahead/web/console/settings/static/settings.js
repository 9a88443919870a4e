// The page has several forms, and each of its buttons loads it anew. This carries over what was typed in the others.

const KEY = "draft:settings";
const forms = [...document.querySelectorAll("form[data-edits]")];
const fieldsOf = (form) => [...form.querySelectorAll("input:not([type=hidden]), select")];
const stateOf = (field) => (field.type === "checkbox" ? "checked" : "value");

function isEdited(field) {
  // What the server sent back unsaved is the field's default, so the saved value comes first.
  const saved = field.form.elements[`was_${field.name}`]?.value;
  if (field.type === "checkbox") return field.checked !== (saved ? saved === "yes" : field.defaultChecked);
  if (field.options) return !field.selectedOptions[0].defaultSelected;
  return field.value !== (saved ?? field.defaultValue);
}

document.addEventListener("submit", ({ target }) => {
  if (!target.closest("main")) return;
  const editsIn = (form) => fieldsOf(form).filter(isEdited).map((field) => [field.id, field[stateOf(field)]]);
  const others = forms.filter((form) => form !== target).map((form) => [form.dataset.edits, editsIn(form)]);
  sessionStorage.setItem(KEY, JSON.stringify(Object.fromEntries(others)));
});

const carried = JSON.parse(sessionStorage.getItem(KEY)) ?? {};
sessionStorage.removeItem(KEY);
for (const form of forms) {
  for (const [id, value] of carried[form.dataset.edits] ?? []) {
    const field = document.getElementById(id);
    field[stateOf(field)] = value;
    form.querySelector("[data-unsaved]").hidden = false;
    form.closest("details")?.setAttribute("open", "");
  }
}
