/** Bash in a template. Backslashes stay as they are, but for the one that escapes `${`. */
export function bash(text: TemplateStringsArray, ...values: (string | number)[]): string {
  const raw = text.raw.map((part) => part.replaceAll('\\${', '${'));
  return String.raw({ raw }, ...values);
}
