import type { ClusterSpec } from '../../spec/model';
import { Toolbox } from '../../tools/toolbox';
import type { Session } from '../../machines/access/session';

export function toolboxOf(
  { settings: { home, env, mirror } }: Session,
  spec?: ClusterSpec,
): Toolbox {
  return new Toolbox({ home, env, mirror, chartMirror: spec?.mirrors.downloads });
}
