import type { MachineSetting } from './setting';

export const startOnBoot: MachineSetting = {
  createParams: ({ settings }) => ({ onboot: Number(settings.startOnBoot) }),
  diff({ config }, { settings: { startOnBoot: to } }) {
    const from = config.onboot === '1';
    if (from === to) return [];
    const summary = 'set whether it starts on boot';
    return [
      {
        setting: 'startOnBoot',
        from,
        to,
        impact: 'live',
        privileges: ['VM.Config.Options'],
        summary,
      },
    ];
  },
};
