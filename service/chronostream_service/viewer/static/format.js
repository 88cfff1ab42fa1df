// Quantities as people read them.

export function clock(elapsed_s, decimals = 0) {
  const rounded = Number(Math.max(0, elapsed_s).toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const seconds = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  if (minutes < 60) return `${minutes}:${seconds}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${seconds}`;
}

/** The seconds of "1:05", "1:02:05.5" or "65". NaN for anything else. */
export function parseClock(text) {
  if (!/^\s*\d+(:[0-5]?\d){0,2}(\.\d+)?\s*$/.test(text)) return NaN;
  return text.split(":").reduce((sum_s, part) => 60 * sum_s + Number(part), 0);
}

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const date = (unix_s) => DATE.format(1000 * unix_s);

export function bytes(count) {
  const [unit, power] = count >= 2 ** 30 ? ["GiB", 30] : count >= 2 ** 20 ? ["MiB", 20] : ["KiB", 10];
  return `${Number((count / 2 ** power).toFixed(1))} ${unit}`;
}

export function length(metres) {
  return metres < 1 ? `${Number((100 * metres).toFixed(metres < 0.1 ? 1 : 0))} cm` : `${metres.toFixed(2)} m`;
}

export function size(sides_m) {
  const small = Math.max(...sides_m) < 1;
  const sides = sides_m.map((side) => (small ? Number((100 * side).toPrecision(2)) : side.toFixed(2)));
  return `${sides.join(" × ")} ${small ? "cm" : "m"}`;
}

export const position = (point) =>
  `${point.map((x) => (Math.round(100 * x) / 100 + 0).toFixed(2)).join(", ")} m`;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** A task's action has the task's long id, then its number. The number is enough to tell it by. */
export const eventText = ({ text }) => text.replace(/(?<=\baction )[0-9a-f]{20}-(?=\d)/gi, "");
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The API's text, less what is meant for a programmer: the field at fault, and advice on fields and settings. */
export function plainWords(text) {
  const sentences = text.replace(/^[a-z_.]+: /, "").split(/(?<=\.) (?=[A-Z"])/);
  const [first, ...rest] = sentences;
  const kept = [first.replaceAll("`", ""), ...rest.filter((sentence) => !/`|CHRONOSTREAM_/.test(sentence))];
  return capitalized(kept.join(" "));
}
