// What a script adds to a hook's pages: buttons that copy, and a secret that Back doesn't bring up again.
"use strict";

const COPIED_MS = 2000;

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that isn't served over HTTPS has no clipboard, so the admin is left to press the keys.
    source.select ? source.select() : getSelection().selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
}

function forgetSecret() {
  $("[data-shown-once]")?.remove();
  if ($("input#secret")) $("input#secret").value = "";
}

document.addEventListener("click", ({ target }) => target.dataset?.copy && copy(target));
window.addEventListener("pagehide", forgetSecret);
window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
