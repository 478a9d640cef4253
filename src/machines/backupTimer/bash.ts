/** A template tag for Bash. Keeps backslashes as they are, except the one that escapes `${`. */
export function bash(text: TemplateStringsArray, ...values: (string | number)[]): string {
  const raw = text.raw.map((part) => part.replaceAll('\\${', '${'));
  return String.raw({ raw }, ...values);
}
