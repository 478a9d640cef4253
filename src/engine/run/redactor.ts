import { messageOf, SlipwayError } from '../../support/errors';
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
    const { hint, evidence } = error instanceof SlipwayError ? error : new SlipwayError('');
    return new SlipwayError(this.clean(messageOf(error)), {
      hint: hint && this.clean(hint),
      evidence: evidence && this.clean(evidence),
    });
  }
}
