// Build and update elements. Strings only ever become text nodes, so nothing from the log is read as markup.

/** An element from "tag.class.class", its attributes and its children. `style` and `on…` set properties. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

/** Give `parent` these children by changing only what differs, so that focus, scrolling and selection survive. */
export function update(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
  wanted.forEach((next, index) => {
    const current = parent.childNodes[index];
    if (!current) parent.append(next);
    else if (current.nodeName !== next.nodeName || current.dataset?.key !== next.dataset?.key)
      current.replaceWith(next);
    else if (current instanceof Element) patch(current, next);
    else if (current.data !== next.data) current.data = next.data;
  });
}

function patch(current, next) {
  if (current.adopt) return current.adopt(next);
  for (const name of new Set([...current.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    // Whether a <details> is open is the reader's choice.
    if (name === "open" || value === current.getAttribute(name)) continue;
    if (name === "style") current.style.cssText = value ?? "";
    else if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
  for (const handler of ["onclick", "onchange", "onsubmit"]) current[handler] = next[handler];
  const choice = next.value;
  update(current, [...next.childNodes]);
  if (current instanceof HTMLSelectElement && current.value !== choice) current.value = choice;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
}
