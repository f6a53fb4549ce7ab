// The ESLint rule that keeps imports pointing one way. docs/architecture.md gives the reasons.
import path from 'node:path';

const ROOT = path.resolve(import.meta.dirname, '..');
const MACHINE = 'extension/providers/v86/machine';

const MAY_IMPORT = {
  sandbox: [],
  host: ['sandbox'],
  files: ['sandbox'],
  agent: ['sandbox'],
  sync: ['sandbox'],
  client: ['sandbox'],
  provider: ['sandbox', 'host', 'files', 'agent'],
  service: ['sandbox', 'host', 'files', 'sync', 'client', 'provider'],
  editor: ['sandbox', 'client'],
  cli: ['sandbox', 'client'],
  machine: [],
  webview: ['machine'],
};

function layerOf(file) {
  const relative = path.relative(ROOT, file).split(path.sep).join('/');
  const [top, folder, provider] = relative.split('/');
  if (relative.startsWith(MACHINE)) return { layer: 'machine', provider };
  if (top === 'webview') return { layer: 'webview' };
  if (top !== 'extension') return { layer: top };
  return folder === 'providers' ? { layer: 'provider', provider } : { layer: folder };
}

function objection(file, source) {
  const from = layerOf(file);
  if (source === 'vscode') return from.layer === 'editor' ? undefined : 'Only editor/ imports vscode.';
  if (source.startsWith('node:') && (from.layer === 'machine' || from.layer === 'webview')) {
    return `${from.layer} code also runs in a browser, so it imports nothing from Node.`;
  }
  if (!source.startsWith('.')) return undefined;
  const to = layerOf(path.resolve(path.dirname(file), source));
  if (from.layer === 'provider' && to.provider) {
    return from.provider === to.provider ? undefined : 'A provider never imports another.';
  }
  if (from.layer === to.layer || MAY_IMPORT[from.layer]?.includes(to.layer)) return undefined;
  return `${from.layer} may not import ${to.layer}.`;
}

export const layers = {
  create(context) {
    const check = ({ source }) => {
      const message = typeof source?.value === 'string' && objection(context.filename, source.value);
      if (message) context.report({ node: source, message });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
    };
  },
};
