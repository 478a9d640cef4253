/** Values that contradict what Slipway relies on. */
import { coerce } from 'semver';
import type { ReleaseSettings } from '../spec/addons';
import type { ClusterSpec, Problem, RawConfig, SpecPath } from '../spec/model';
import { error, warning } from '../spec/problems';
import { isRawMap } from '../spec/settings';
import { writtenValues } from './values';

/** A dotted key, a test for a wrong value, the severity, and the advice. */
type Rule = [key: string, isWrong: (value: unknown) => boolean, typeof error, advice: string];

const always = (): boolean => true;
const isOff = (value: unknown): boolean => String(value) !== 'true';

function valueAt(values: RawConfig, key: string): unknown {
  return key
    .split('.')
    .reduce<unknown>((map, name) => (isRawMap(map) ? map[name] : undefined), values);
}

function applyRules(name: string, settings: ReleaseSettings | undefined, rules: Rule[]): Problem[] {
  if (!settings) return [];
  const values = writtenValues(settings);
  return rules.flatMap(([key, isWrong, report, advice]) => {
    const value = valueAt(values, key);
    if (value === undefined || !isWrong(value)) return [];
    const file = settings.valuesFiles.findLastIndex(
      ({ content = {} }) => valueAt(content, key) !== undefined,
    );
    const isInline = valueAt(settings.values, key) !== undefined;
    const place: SpecPath = isInline ? ['values', ...key.split('.')] : ['valuesFiles', file];
    return report(['addons', name, ...place], `In the values of addons.${name}, ${key} ${advice}`);
  });
}

function ciliumRules({ network, addons }: ClusterSpec): Rule[] {
  const values = addons.cilium ? writtenValues(addons.cilium) : {};
  const hasOwnPool = valueAt(values, 'ipam.operator.clusterPoolIPv4PodCIDRList') !== undefined;
  return [
    [
      'kubeProxyReplacement',
      (value) => !network.kubeProxy && isOff(value),
      error,
      'is off, and the cluster has no kube-proxy, so no Service would work. Remove it.',
    ],
    [
      'kubeProxyReplacement',
      (value) => network.kubeProxy && !isOff(value),
      warning,
      'is on, and the cluster runs kube-proxy too. A new cluster needs only "kubeProxy: false" under network.',
    ],
    [
      'ipam.mode',
      (value) => value !== 'kubernetes' && !hasOwnPool,
      warning,
      'makes pods get their addresses from outside network.podCidr. Remove it, or give Cilium a pool that no LAN overlaps.',
    ],
  ];
}

function metallbRules({ addons }: ClusterSpec): Rule[] {
  if (!addons.metallb?.addresses.length) return [];
  const advice =
    'is off, so the pool of addons.metallb.addresses works only if you provide that component yourself.';
  return ['crds', 'controller', 'speaker'].map((part) => [
    `${part}.enabled`,
    isOff,
    warning,
    advice,
  ]);
}

const LOGIN =
  'would replace the credentials that Slipway gives the plugin. Use the token and endpoint keys of addons.proxmoxCsi instead.';
const TRUST =
  "replaces Slipway's list, which the plugin needs to find and trust Proxmox. Include Slipway's entries, which `helm get values` shows.";

const CSI_RULES: Rule[] = [
  ...['config', 'existingConfigSecret', 'existingConfigSecretKey'].map((key): Rule => [
    key,
    always,
    error,
    LOGIN,
  ]),
  ...['hostAliases', 'extraVolumes', 'extraVolumeMounts'].map((key): Rule => [
    key,
    always,
    warning,
    TRUST,
  ]),
];

/** Also checks the files of `valuesFiles`, if they have been read. */
export function checkBuiltInValues(spec: ClusterSpec): Problem[] {
  const { cilium, metallb, proxmoxCsi } = spec.addons;
  return [
    ...applyRules('cilium', cilium, ciliumRules(spec)),
    ...applyRules('metallb', metallb, metallbRules(spec)),
    ...applyRules('proxmoxCsi', proxmoxCsi, CSI_RULES),
  ];
}

/** Cilium supports upgrades and rollbacks only between consecutive minor versions. */
export function checkCiliumUpgrade(from: string, to: string): Problem | undefined {
  const [running, wanted] = [coerce(from), coerce(to)];
  if (!running || running.major !== wanted?.major) return undefined;
  const distance = wanted.minor - running.minor;
  if (Math.abs(distance) <= 1) return undefined;
  const next = `${running.major}.${running.minor + Math.sign(distance)}`;
  const message = `The cluster runs Cilium ${from}, and going to ${to} would skip a minor version. Apply the newest ${next} release first.`;
  return error(['addons', 'cilium', 'version'], message);
}
