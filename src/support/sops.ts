/** Marks SOPS ciphertext, which Slipway must not pass on as if it were plain text. */
const CIPHERTEXT = 'ENC[AES256_GCM,data:';

export function isSopsValue(value: string): boolean {
  return value.startsWith(CIPHERTEXT);
}

/** Every format that SOPS writes has at least its MAC in this form. */
export function isSopsFile(text: string): boolean {
  return text.includes(CIPHERTEXT);
}

export const DECRYPT_FIRST = 'Decrypt it with `sops decrypt`, and keep the result out of Git.';
