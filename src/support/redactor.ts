import { asSlipwayError, mapDiagnosis, SlipwayError } from './errors';
import { mapHint } from './hints';
import { printable } from './lines';
import { maskUrls } from './urls';

/** Shorter lines of a secret file, such as `version: 1`, are no secret by themselves. */
const SHORTEST_PART = 16;

/** As programs quote it: whole, encoded, or a line at a time. */
function formsOf(secret: string): string[] {
  const encoded = [JSON.stringify(secret).slice(1, -1), Buffer.from(secret).toString('base64')];
  const lines = secret.split('\n').map((line) => line.replace(/^\s*([\w.-]+: )?/, '').trim());
  return [secret, ...encoded, ...lines.filter((line) => line.length >= SHORTEST_PART)];
}

/** Makes text from guests and from Proxmox fit to show. */
export class Redactor {
  private secrets: string[] = [];

  conceal(secret: string): void {
    if (!secret || this.secrets.includes(secret)) return;
    // The longest goes first, since one secret may be part of another.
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
