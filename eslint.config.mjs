import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

// A layer may import only the layers before it.
const layers = [
  'support',
  'spec',
  'net',
  'tools',
  'proxmox',
  'kubernetes',
  'machines',
  'services',
  'addons',
  'distributions',
  'engine',
  'operations',
  'extension',
  'cli',
];

// The same rule applies inside engine/. `problems` is a single file.
const engineFolders = [
  'problems',
  'connections',
  'model',
  'observe',
  'diff',
  'checks',
  'backup',
  'steps',
  'schedule',
  'lock',
  'planner',
  'run',
];

// The same rule applies inside extension/. `settings`, `services` and `main` are single files.
const extensionFolders = [
  'settings',
  'ui',
  'connections',
  'inventory',
  'specs',
  'terminals',
  'runs',
  'panel',
  'demo',
  'services',
  'editor',
  'guests',
  'clusters',
  'kubeconfig',
  'workflow',
  'newCluster',
  'language',
  'tree',
  'commands',
  'main',
];

function forbidLayers(names, message) {
  return { regex: `^(\\.\\./)+(${names.join('|')})(/|$)`, message };
}

function importRule(layer, patterns, files = `src/${layer}/**/*.ts`) {
  const paths =
    layer === 'extension' ? [] : [{ name: 'vscode', message: 'Only extension/ uses VS Code.' }];
  // `no-restricted-imports` ignores `import()`. A selector's regex cannot contain a slash.
  const dynamicImports = patterns.map(({ regex, message }) => ({
    selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\x2F')}/]`,
    message,
  }));
  return {
    files: [files],
    rules: {
      'no-restricted-imports': ['error', { paths, patterns }],
      'no-restricted-syntax': ['error', ...dynamicImports],
    },
  };
}

const noInputOrOutput = { regex: '^node:(fs|child_process)', message: 'spec/ does no I/O.' };
const noSockets = {
  regex: '^(node:(net|tls|https?|dgram)|ssh2)$',
  allowTypeImports: true,
  message: 'Every socket goes through net/.',
};

const throughOperations = 'A front end reaches the engine through operations/.';
const onlyModelTypes = [
  { regex: '^(\\.\\./)+engine/(?!model/)', message: throughOperations },
  { regex: '^(\\.\\./)+engine/model/', allowTypeImports: true, message: throughOperations },
];

function layerPatterns(layer) {
  const forbidden = [...layers.slice(layers.indexOf(layer) + 1), 'simulator'];
  if (layer === 'cli') forbidden.push('extension');
  return [
    forbidLayers(forbidden, 'Imports point up the list of layers in docs/architecture.md.'),
    ...(layer === 'cli' || layer === 'extension' ? onlyModelTypes : []),
    ...(layer === 'spec' ? [noInputOrOutput] : []),
    ...(layer === 'net' ? [] : [noSockets]),
  ];
}

const layerRules = layers.map((layer) => importRule(layer, layerPatterns(layer)));

/**
 * Lets each top-level folder or file of a layer import only the entries before it in `order`, and
 * nothing unlisted. These rules override the layer's rules, so they repeat the layer's patterns.
 */
function folderOrderRules(layer, order) {
  return order.flatMap((name, index) => {
    const allowed = ['\\.\\.', ...order.slice(0, index + 1)].join('|');
    const message = `${name} may import only what comes before it in the order of ${layer}/ in eslint.config.mjs.`;
    // A subfolder may share a layer's name, so each depth matches its exact path up to the layer.
    return [0, 1, 2, 3, 4].map((depth) => {
      const files = depth === 0 ? `${name}.ts` : `${name}/${'*/'.repeat(depth - 1)}*.ts`;
      const up = depth === 0 ? '\\./' : '\\.\\./'.repeat(depth);
      const pattern = { regex: `^${up}(?!(${allowed})(/|$))`, message };
      return importRule(layer, [...layerPatterns(layer), pattern], `src/${layer}/${files}`);
    });
  });
}

const htmlSinks = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe'];
const webviewRules = [
  {
    files: ['webview/**/*.ts'],
    rules: {
      'no-restricted-properties': [
        'error',
        ...htmlSinks.map((property) => ({ property, message: 'Build the page with dom.ts.' })),
      ],
    },
  },
  {
    files: ['webview/**/*.ts'],
    ignores: ['webview/toolkit.ts'],
    rules: {
      'no-restricted-imports': [
        'error',
        { name: '@vscode/webview-ui-toolkit', message: 'Only toolkit.ts uses the toolkit.' },
      ],
    },
  },
];

export default typescript.config(
  { ignores: ['dist/', '.vscode-test/', 'test-results/'] },
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.ts', 'webview/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/no-non-null-assertion': 'error',
      '@typescript-eslint/no-unsafe-assignment': 'error',
      '@typescript-eslint/no-unsafe-member-access': 'error',
      '@typescript-eslint/no-unsafe-return': 'error',
      'no-restricted-globals': [
        'error',
        { name: 'fetch', message: 'In VS Code the global fetch drops the certificate pin.' },
      ],
    },
  },
  layerRules,
  folderOrderRules('engine', engineFolders),
  folderOrderRules('extension', extensionFolders),
  webviewRules,
  importRule('simulator', [
    forbidLayers(layers, 'The simulator shares no code with the product that it checks.'),
  ]),
);
