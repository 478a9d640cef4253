import { it } from 'vitest';
import { LOSSES, SLOW, sweepRestore } from './cases';

it.each(LOSSES)('a restore is killed and run again: %s', SLOW, (_, lost) =>
  sweepRestore('kubeadm', lost),
);
