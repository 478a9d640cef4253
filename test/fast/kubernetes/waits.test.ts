import { expect, it, onTestFinished, vi } from 'vitest';
import { KubernetesError } from '../../../src/kubernetes/api';
import { retryWhileTransient } from '../../../src/kubernetes/waits';
import { quietActivity } from '../../../src/support/activity';

const wait = { what: 'the API', hint: '' };
const forbidden = new KubernetesError('forbidden', 403);

it('waits out the refusals of an API server that has just started', async () => {
  const call = vi.fn().mockRejectedValueOnce(forbidden).mockResolvedValue('ok');
  expect(await retryWhileTransient(wait, quietActivity(), call)).toBe('ok');
});

it('takes a refusal that lasts a minute for final', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const call = vi.fn(() => {
    vi.setSystemTime(Date.now() + 61_000);
    return Promise.reject(forbidden);
  });
  await expect(retryWhileTransient(wait, quietActivity(), call)).rejects.toBe(forbidden);
  expect(call).toHaveBeenCalledTimes(2);
});
