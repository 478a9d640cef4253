import { asSlipwayError, mapDiagnosis, SlipwayError } from './errors';
import { mapHint } from './hints';
import { printable } from './lines';
import { maskUrls } from './urls';

/** Shorter lines of a secret file, such as `version: 1`, are not secret by themselves. */
const SHORTEST_PART = 16;

/** The forms in which a program may print a secret: verbatim, encoded, or line by line. */
function formsOf(secret: string): string[] {
  const encoded = [JSON.stringify(secret).slice(1, -1), Buffer.from(secret).toString('base64')];
  const lines = secret.split('\n').map((line) => line.replace(/^\s*([\w.-]+: )?/, '').trim());
  return [secret, ...encoded, ...lines.filter((line) => line.length >= SHORTEST_PART)];
}

/** Removes secrets and control characters from text that comes from guests or Proxmox. */
export class Redactor {
  private secrets: string[] = [];

  conceal(secret: string): void {
    if (!secret || this.secrets.includes(secret)) return;
    // Mask the longest first, because one secret may contain another.
    this.secrets = [...new Set([...this.secrets, ...formsOf(secret)])].sort(
      (a, b) => b.length - a.length,
    );
  }

  clean(text: string): string {
    let cleaned = printable(text);
    for (const secret of this.secrets) cleaned = cleaned.replaceAll(secret, '***');
    return maskUrls(cleaned);
  }

  cleanError(error: unknown): SlipwayError {
    const { code, message, hintParts, evidence, diagnosis } = asSlipwayError(error);
    const clean = (text: string): string => this.clean(text);
    return new SlipwayError(clean(message), {
      code,
      hint: mapHint(hintParts, clean),
      evidence: evidence && clean(evidence),
      diagnosis: diagnosis && mapDiagnosis(diagnosis, clean),
    });
  }
}
