import { asSlipwayError, mapDiagnosis, SlipwayError } from '../../support/errors';
import { mapHint } from '../../support/hints';
import { printable } from '../../support/lines';
import { maskUrls } from '../../support/urls';

/** Makes text from guests and from Proxmox fit to show. */
export class Redactor {
  private readonly secrets = new Set<string>();

  conceal(secret: string): void {
    if (secret) this.secrets.add(secret);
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
