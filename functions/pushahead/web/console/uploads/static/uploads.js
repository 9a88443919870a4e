// Checks a file as soon as it is chosen or dropped, shows how far it has got, and keeps it at hand for saving.

const [form, file, review, progress, bar, step] = ["upload", "file", "review", "upload-progress", "upload-bar", "upload-step"].map((id) =>
  document.getElementById(id),
);
const LONGEST_WAIT_MS = 600_000;
let current = null;
let saving = false;

function complain(words) {
  const notice = Object.assign(document.createElement("p"), { className: "notice trouble", textContent: words, role: "alert" });
  review.querySelector("p[role=alert]")?.remove();
  review.prepend(notice);
}

function showProgress(words, share) {
  step.textContent = words;
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
}

function send(saveButton) {
  if (saving) return;
  current?.abort();
  const body = new FormData(form);
  // What was read in another way must not stay beside this one. The columns stay, since the next may be changed at once.
  if (!saveButton) review.querySelectorAll(":scope > :not(:has(#columns)), :has(> #columns) > :not(#columns)").forEach((it) => it.remove());
  if (!file.files.length) return;
  if (file.files[0].size > form.dataset.mostBytes) return complain(form.dataset.tooLarge);
  if (saveButton) body.set(saveButton.name, saveButton.value);
  saving = Boolean(saveButton);

  // Unlike fetch, this reports on an upload.
  const request = (current = new XMLHttpRequest());
  request.open("POST", form.action);
  Object.assign(request, { responseType: "document", timeout: LONGEST_WAIT_MS });
  request.upload.onprogress = ({ loaded, total }) => showProgress(`Sending the file: ${Math.floor((100 * loaded) / total)}%`, loaded / total);
  request.upload.onload = () => showProgress(saving ? "Saving…" : "Reading the file…");
  request.onload = () => show(request);
  request.onerror = request.ontimeout = () =>
    complain(`The file didn't get through${saving ? ", or the answer was lost" : ""}. If it has changed since you chose it, choose it again. Otherwise try again.`);
  request.onloadend = () => {
    saving = false;
    progress.hidden = true;
    form.removeAttribute("aria-busy");
  };
  showProgress("Sending the file", 0);
  progress.hidden = false;
  progress.scrollIntoView({ block: "nearest" });
  request.send(body);
}

function show({ status, response, responseURL }) {
  const fresh = response?.getElementById("review");
  if (fresh) {
    fresh.querySelector("noscript")?.remove();
    const focused = review.contains(document.activeElement) && document.activeElement.id;
    review.replaceChildren(...fresh.childNodes);
    if (focused) document.getElementById(focused)?.focus();
    else review.scrollIntoView({ block: "nearest" });
  } else if (status === 200) location.assign(responseURL);
  else if (status === 401 || status === 403) complain("Your session has ended. Reload the page, and choose the file again.");
  else complain(saving ? "It may not all have been saved. Save it again: nothing is saved twice." : "The file couldn't be checked. Try again in a moment.");
}

form.addEventListener("change", ({ target }) => {
  // What was said about the columns holds only while they are the same columns.
  if (["file", "charset", "kind"].includes(target.name) && !saving) review.replaceChildren();
  if (target.name !== "name") send();
});
// Leaving a field that was typed in would check the file again, and take the button away in mid-press.
form.addEventListener("mousedown", (event) => event.target.closest("button[name=save]") && event.preventDefault());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  event.stopPropagation();
  if (event.submitter?.name === "save") form.setAttribute("aria-busy", "true");
  send(event.submitter?.name === "save" ? event.submitter : undefined);
});

// Anywhere on the page, since a browser would leave it to open a file that just missed the box.
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dropping", name === "dragover");
    if (name !== "drop" || saving) return;
    if (event.dataTransfer.files.length !== 1) return complain("Drop one file at a time.");
    file.files = event.dataTransfer.files;
    review.replaceChildren();
    send();
  });
}
