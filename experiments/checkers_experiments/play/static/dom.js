// Elements are only ever built from text, so nothing in a PDN file can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Leaves equal text alone, since a screen reader reads out every change to a live region. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** `options` are [value, label] pairs. The first is selected unless `value` is among them. */
export function fillSelect(select, options, value) {
  select.replaceChildren(...options.map(([key, label]) => new Option(label, key)));
  if (options.some(([key]) => String(key) === String(value))) select.value = value;
}

/** Opens a dialog without the error of its last use. */
export function openDialog(dialog) {
  setText(dialog.querySelector(".notice"), "");
  dialog.showModal();
}

/** A dialog closes only if its choice works. Otherwise it shows why, and another can be made. */
export async function closeAfter(dialog, work) {
  try {
    await work;
    dialog.close();
  } catch (error) {
    const notice = dialog.querySelector(".notice");
    setText(notice, capital(error.message));
    notice.scrollIntoView({ block: "center" });
  }
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const opposite = (color) => (color === "black" ? "white" : "black");
