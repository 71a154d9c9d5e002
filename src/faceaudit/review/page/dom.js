export const $ = (id) => document.getElementById(id);
export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const percent = (share) => `${100 * share}%`;
export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export function boxElement(className, [x1, y1, x2, y2], [width, height]) {
  const element = make("div", { className: `box ${className}` });
  Object.assign(element.style, {
    left: percent(x1 / width), top: percent(y1 / height), width: percent((x2 - x1) / width), height: percent((y2 - y1) / height),
  });
  return element;
}
