// Notices, the drawer, filters, selection and keys.

import { refresh } from "./live.js";

const NOTICE_MS = 4000;
const TYPING_MS = 150;

const byId = (id) => document.getElementById(id);

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

function notice(message, tone) {
  const box = Object.assign(document.createElement("button"), { className: `notice ${tone}` });
  message.split("`").forEach((text, position) => {
    const part = document.createElement(position % 2 ? "code" : "span");
    box.append(Object.assign(part, { textContent: text }));
  });
  box.onclick = () => box.remove();
  byId("notices").replaceChildren(box);
  // A refusal stays until it is dismissed.
  if (tone === "success") setTimeout(box.onclick, NOTICE_MS);
}

document.addEventListener("notice", ({ target, detail }) => {
  notice(detail.message, detail.tone);
  if (detail.tone !== "danger") target.closest("form")?.reset();
  if (detail.tone !== "danger" || byId("drawer").contains(target)) byId("drawer").close();
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = false;
  if (!detail.go) return refresh();
  const link = Object.assign(document.createElement("a"), { href: detail.go, hidden: true });
  document.body.append(link);
  htmx.process(link);
  link.click();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.isError) return;
  if (detail.requestConfig.verb === "get" && detail.serverResponse.includes('id="app"')) {
    Object.assign(detail, { shouldSwap: true, isError: false });
  } else {
    notice(`The server refused that (${detail.xhr.status}). Load the page again.`, "danger");
  }
});
document.addEventListener("htmx:sendError", () => notice("The server does not answer.", "danger"));

document.addEventListener("htmx:afterSettle", ({ detail }) => {
  if (detail.target?.id === "drawer" && !detail.target.open) detail.target.showModal();
  if (detail.requestConfig?.verb !== "post") return;
  document.querySelector("[aria-invalid]")?.focus();
  document.querySelector("form .alert.danger, .preview")?.scrollIntoView({ block: "nearest" });
});
on("click", "[data-close]", () => byId("drawer").close());

// What is confirmed must be what was previewed.
on("input", "form", (form) => form.querySelector(".preview")?.remove());

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});

// A link within the page, such as a sort or a tab, keeps the scroll position and the selection.
document.addEventListener("htmx:confirm", (event) => {
  if (!event.target.matches("a[data-stay]")) return;
  event.preventDefault();
  history.replaceState(history.state, "", event.target.href);
  refresh();
});

let typing;
on("input", "form[data-filter]", (form) => {
  const address = new URL(location);
  address.searchParams.delete("page");
  for (const [name, value] of new FormData(form)) {
    value ? address.searchParams.set(name, value) : address.searchParams.delete(name);
  }
  history.replaceState(history.state, "", address);
  clearTimeout(typing);
  typing = setTimeout(refresh, TYPING_MS);
});
on("submit", "form[data-filter]", (_, event) => event.preventDefault());
on("keydown", "#bulk input", (_, event) => event.key === "Enter" && event.preventDefault());

function countSelected() {
  const boxes = [...document.querySelectorAll("input[name=item][type=checkbox]")];
  const chosen = boxes.filter((box) => box.checked).length;
  if (!byId("select-all")) return;
  byId("selected").textContent = `${chosen} selected`;
  byId("select-all").checked = chosen > 0 && chosen === boxes.length;
}
on("change", "#bulk", (form, { target }) => {
  if (target.id === "select-all") {
    for (const box of form.querySelectorAll("input[name=item]")) box.checked = target.checked;
  }
  countSelected();
});
document.addEventListener("rauf:settled", countSelected);

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
  if (event.ctrlKey || event.metaKey || event.altKey) {
    const button = key === "Enter" && target.form?.querySelector("button.primary");
    if (button) button.click();
  } else if (!target.matches("textarea, select, input:not([type=checkbox])") && !byId("drawer").open) {
    const control = [...document.querySelectorAll("[data-key]")].findLast((c) => c.dataset.key === key);
    if (!control) return;
    event.preventDefault();
    control.matches("input") ? control.focus() : control.click();
  }
});
