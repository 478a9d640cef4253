import { renewCertificates as renewal } from '../../operations/certificates';
import { findTarget } from '../editor/target';
import type { Services } from '../services';
import { propose } from '../workflow/openPlan';

export async function renewCertificates(services: Services, argument: unknown): Promise<void> {
  await propose(services, await findTarget(services, argument), renewal);
}
