import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, join, relative } from 'node:path';
import { create } from 'tar';
import { describe, expect, it } from 'vitest';
import { TALOSCTL } from '../../../src/distributions/talos/tool';
import { quietActivity } from '../../../src/support/activity';
import { CancelledError } from '../../../src/support/errors';
import { HELM as helm } from '../../../src/tools/helm';
import { platformOf } from '../../../src/tools/tool';
import { Toolbox } from '../../../src/tools/toolbox';
import { startMirror, writeFiles } from '../../support/addons';
import { scratchFolder } from '../../support/world';

const talosctl = { ...TALOSCTL, version: 'v1.13.9' };
const quiet = quietActivity();
const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const onPosix = describe.skipIf(process.platform === 'win32');

function script(version, body = '') {
  return `#!/bin/sh\nif [ "$1" = version ]; then echo '${version}'; exit; fi\n${body}\n`;
}

function folderWith(name, version, body) {
  const folder = writeFiles(scratchFolder(), { [name]: script(version, body) });
  chmodSync(join(folder, name), 0o755);
  return folder;
}

function toolboxWith(env, mirror) {
  const home = scratchFolder();
  return { home, toolbox: new Toolbox({ home, env, mirror }) };
}

describe('releases', () => {
  it('names the files that upstream publishes for Windows and macOS', () => {
    const windows = platformOf({ platform: 'win32', arch: 'x64' });
    expect(helm.release('v4.2.0', windows)).toEqual({
      url: 'https://get.helm.sh/helm-v4.2.0-windows-amd64.tar.gz',
      checksumsUrl: 'https://get.helm.sh/helm-v4.2.0-windows-amd64.tar.gz.sha256sum',
      member: 'windows-amd64/helm.exe',
    });
    expect(talosctl.release('v1.13.9', windows).url).toMatch(/9\/talosctl-windows-amd64.exe$/);
    const mac = platformOf({ platform: 'darwin', arch: 'arm64' });
    expect(talosctl.release('v1.13.9', mac).url).toMatch(/9\/talosctl-darwin-arm64$/);
  });

  it("describes a download without the mirror's login", () => {
    const { home, toolbox } = toolboxWith({}, 'https://me:hunter2@mirror.example.com/files');
    const words = toolbox.describeDownload(helm);
    expect(words).toContain('helm v4.2.0 from https://mirror.example.com/files/get.helm.sh/');
    expect(words).toContain(join(home, 'tools'));
    expect(words).not.toContain('hunter2');
  });
});

onPosix('finding', () => {
  it('prefers SLIPWAY_TOOLS to PATH', async () => {
    const [own, onPath] = [folderWith('helm', 'v3.14+unreleased'), folderWith('helm', 'v4.2.0')];
    const { toolbox } = toolboxWith({ SLIPWAY_TOOLS: own, PATH: onPath });
    expect(await toolbox.find(helm)).toBe(join(own, 'helm'));
    expect(await toolbox.versionOf(helm)).toBe('3.14.0');
  });

  it('passes over programs that are too old, of another minor, or broken', async () => {
    const versions = ['Talos v1.12.6', 'no version here', 'Talos v1.13.2'];
    const folders = versions.map((version) => folderWith('talosctl', version));
    const PATH = [folderWith('helm', 'Client: v2.17.0'), ...folders].join(delimiter);
    const { toolbox } = toolboxWith({ PATH });
    expect(await toolbox.find(talosctl)).toBe(join(folders[2], 'talosctl'));
    expect(await toolbox.find(helm)).toBeUndefined();
    await expect(toolbox.run(helm, [], { timeoutMs: 1 }, quiet)).rejects.toThrow(
      'has no version of helm that matches',
    );
  });

  it('ignores a relative folder on PATH', async () => {
    const { toolbox } = toolboxWith({ PATH: relative('.', folderWith('helm', 'v4.2.0')) });
    expect(await toolbox.find(helm)).toBeUndefined();
  });
});

onPosix('downloading', () => {
  const pathOf = (url) => url.replace('https:/', '');
  const helmRelease = helm.release('v4.2.0', platformOf(process));
  const talosRelease = talosctl.release('v1.13.9', platformOf(process));

  async function publish({ url, checksumsUrl }, content, { checksum, served = content } = {}) {
    const name = url.split('/').at(-1);
    const sums = `${'0'.repeat(64)}  ${name}.sig\n${checksum ?? sha256(content)}  ${name}\n`;
    const mirror = await startMirror({
      [pathOf(checksumsUrl)]: sums,
      [pathOf(url)]: (_request, response) => response.writeHead(302, { location: '/cdn' }).end(),
      '/cdn': served,
    });
    return toolboxWith({}, mirror);
  }

  const leftIn = (home) => readdirSync(join(home, 'tools'), { recursive: true }).sort();

  it('unpacks helm alone from its archive, and finds it afterwards', async () => {
    const cwd = writeFiles(scratchFolder(), {
      [helmRelease.member]: script('v4.2.0'),
      LICENSE: '',
    });
    const file = join(cwd, 'helm.tgz');
    await create({ gzip: true, cwd, file }, ['LICENSE', helmRelease.member]);
    const { home, toolbox } = await publish(helmRelease, readFileSync(file));
    expect(await toolbox.find(helm)).toBeUndefined();

    const paths = await Promise.all([toolbox.download(helm, quiet), toolbox.download(helm, quiet)]);
    expect(paths).toEqual(Array(2).fill(join(home, 'tools', 'helm-v4.2.0', 'helm')));
    expect(await new Toolbox({ home, env: {} }).find(helm)).toBe(paths[0]);
    expect(leftIn(home)).toEqual(['helm-v4.2.0', 'helm-v4.2.0/helm']);
  });

  it('takes talosctl as it is', async () => {
    const { toolbox } = await publish(talosRelease, script('Talos v1.13.9', 'echo ran'));
    await toolbox.download(talosctl, quiet);
    expect(await toolbox.run(talosctl, ['gen'], { timeoutMs: 60_000 }, quiet)).toBe('ran\n');
  });

  it.each([
    ['a wrong checksum', { checksum: 'f'.repeat(64) }, 'does not match its published checksum'],
    ['no checksum', { checksum: '<html>' }, 'has no checksum for talosctl-'],
    [
      'a missing file',
      { served: (_, response) => response.writeHead(404).end() },
      'responded with 404',
    ],
    [
      'a broken connection',
      { served: (_, response) => response.write('#!', () => response.destroy()) },
      'the connection was closed',
    ],
  ])('keeps nothing after %s', async (_case, fault, message) => {
    const { home, toolbox } = await publish(talosRelease, script('Talos v1.13.9'), fault);
    await expect(toolbox.download(talosctl, quiet)).rejects.toThrow(message);
    expect(leftIn(home)).toEqual(['talosctl-v1.13.9']);
  });

  it('keeps nothing when cancelled', async () => {
    const stop = new AbortController();
    const served = (_, response) => response.write('#!', () => stop.abort());
    const { home, toolbox } = await publish(talosRelease, 'whole', { served });
    await expect(toolbox.download(talosctl, quietActivity(stop.signal))).rejects.toThrow(
      CancelledError,
    );
    expect(leftIn(home)).toEqual(['talosctl-v1.13.9']);
  });
});

onPosix('running', () => {
  function run(body, args = ['go'], options = {}, activity = quiet) {
    const SLIPWAY_TOOLS = folderWith('helm', 'v4.2.0', body);
    const { toolbox } = toolboxWith({ SLIPWAY_TOOLS, PATH: '/usr/bin:/bin', GONE: 'here' });
    return toolbox.run(helm, args, { timeoutMs: 60_000, ...options }, activity);
  }

  it('passes arguments, input and environment as they are', async () => {
    const options = { input: 'typed', env: { ADDED: 'new', GONE: undefined } };
    const output = await run('echo "$1|$ADDED|$GONE|$(cat)"', ['$HOME; `id` *'], options);
    expect(output).toBe('$HOME; `id` *|new||typed\n');
  });

  it('shows standard error as evidence, and standard output only when asked', async () => {
    const body = 'echo secret; echo why >&2; exit 3';
    await expect(run(body)).rejects.toMatchObject({
      message: '`helm go` failed with status 3 on this computer.',
      evidence: 'why',
    });
    const lines = [];
    const activity = { ...quiet, log: (line) => lines.push(line) };
    await expect(run(body, ['go'], { logOutput: true }, activity)).rejects.toThrow();
    expect(lines.sort()).toEqual(['secret', 'why']);
  });

  it('ends a program at its deadline', async () => {
    await expect(run('exec sleep 600', ['go'], { timeoutMs: 50 })).rejects.toThrow(
      'did not finish within',
    );
  });

  it('lets a cancelled program tidy up before it returns', async () => {
    const stop = new AbortController();
    const cwd = scratchFolder();
    const body = "trap 'touch tidied; exit 1' TERM; echo started; while :; do sleep 0.05; done";
    const activity = { ...quietActivity(stop.signal), log: () => stop.abort() };
    await expect(run(body, ['go'], { cwd, logOutput: true }, activity)).rejects.toThrow(
      CancelledError,
    );
    expect(existsSync(join(cwd, 'tidied'))).toBe(true);
  });
});
