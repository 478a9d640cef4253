import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { printable } from '../support/lines';
import { KubernetesError, type KubernetesApi } from './api';
import type { KubernetesObject } from './objects';
import { retryWhileTransient } from './waits';

/** Other objects cannot exist without these. */
const FOUNDATIONS = ['Namespace', 'CustomResourceDefinition'];

/** Whether the object itself is at fault, so that retrying cannot help. */
function isFinal({ message, status, isTransient }: KubernetesError, apiVersion: string): boolean {
  // The API returns status 500 for a field that the kind does not have.
  if (message.includes('failed to create typed patch object')) return true;
  if (status !== 404) return !isTransient;
  // Only a group with a dot in its name can still be added by a CRD.
  return !apiVersion.includes('.') || /namespaces "[^"]*" not found/.test(message);
}

function evidenceOf({ message }: KubernetesError, { kind }: KubernetesObject): string {
  // The API quotes a value of the wrong type, such as a password that YAML read as a number.
  return printable(kind === 'Secret' ? message.replace(/, got .*/g, '') : message);
}

/**
 * Applies namespaces and CRDs first, then the rest in order. Each object is retried until its kind
 * is served and its webhooks respond, which can take a while after a chart installs them.
 */
export async function applyObjects(
  api: KubernetesApi,
  objects: KubernetesObject[],
  activity: Activity,
  hint = 'Apply again to resume.',
): Promise<void> {
  const first = objects.filter((object) => FOUNDATIONS.includes(object.kind));
  const rest = objects.filter((object) => !FOUNDATIONS.includes(object.kind));
  for (const object of [...first, ...rest]) {
    const label = `${object.kind} ${object.metadata.name}`;
    await retryWhileTransient({ what: `the API to accept ${label}`, hint }, activity, async () => {
      try {
        await api.apply(object, activity.signal);
      } catch (error) {
        if (!(error instanceof KubernetesError && isFinal(error, object.apiVersion))) throw error;
        const details = { evidence: evidenceOf(error, object), hint, cause: error };
        throw new SlipwayError(`The cluster rejected ${label}.`, details);
      }
    });
    activity.log(`Applied ${label}`);
  }
}
