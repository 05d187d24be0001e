export const count = (number) => number.toLocaleString("en-US");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Whole numbers in full, others to `digits` significant digits. */
export function number(value, digits = 4) {
  if (value === null || !Number.isFinite(value)) return `${value ?? NaN}`;
  const size = Math.abs(value);
  if (size >= 1e15 || (size < 1e-4 && size > 0)) return value.toExponential(1);
  return `${size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits))}`;
}

export function duration(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  if (minutes < 600) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${count(Math.round(minutes / 60))} h`;
}

export const shape = (sizes) => sizes.map((size) => (size < 0 ? "?" : size)).join(" × ");

export const scoreName = (name) =>
  name
    .replace("score.", "")
    .replaceAll("_", " ")
    .replace(/^./, (letter) => letter.toUpperCase());

export const cameraName = (feature) => feature.name.replace(/^observation\.images?\./, "");

/** The 1, 2 or 5 times a power of ten that cuts `span` into at most `parts`. */
export function roundStep(span, parts) {
  const power = 10 ** Math.floor(Math.log10(span / parts));
  return power * [1, 2, 5, 10].find((factor) => span / (power * factor) <= parts);
}
