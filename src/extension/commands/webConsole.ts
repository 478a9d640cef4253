import { copyPasswordOf, openConsoleOf } from '../clusters/webConsole';
import { findTarget } from '../editor/target';
import type { Services } from '../services';

export async function openWebConsole(services: Services, argument: unknown): Promise<void> {
  await openConsoleOf(await findTarget(services, argument));
}

export async function copyAdminPassword(services: Services, argument: unknown): Promise<void> {
  await copyPasswordOf(services, await findTarget(services, argument));
}
