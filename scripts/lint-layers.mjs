// The ESLint rule that keeps imports pointing one way. docs/architecture.md gives the reasons.
import path from 'node:path';

const ROOT = path.resolve(import.meta.dirname, '..');
const MACHINE = 'extension/providers/v86/machine';

const MAY_IMPORT = {
  sandbox: [],
  host: ['sandbox', 'agent'],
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

const SYNC = 'extension/sync/';
/** Each may import only those before it. */
const SYNC_FOLDERS = ['state', 'plan', 'policy', 'databases', 'scan', 'delta', 'trash', 'apply', 'session'];

const SERVICE = 'extension/service/';
/** The folders of the service that features may use, and that therefore know nothing of its core. */
const SHARED_IN_SERVICE = ['contract', 'processes', 'capabilities'];
/** The files of the service that may name a feature. */
const WIRING = ['features.ts', 'service.ts', 'run-service.ts', 'main.ts'];

/** Types that the editor shares with its pages. */
const PAGE_MESSAGES = ['extension/client/screen-view', 'extension/client/report/page'];

const relativeTo = (file) => path.relative(ROOT, file).split(path.sep).join('/');

function layerOf(relative) {
  const [top, folder, provider] = relative.split('/');
  if (relative.startsWith(MACHINE)) return { layer: 'machine', provider };
  if (top === 'webview') return { layer: 'webview' };
  if (top !== 'extension') return { layer: top };
  return folder === 'providers' ? { layer: 'provider', provider } : { layer: folder };
}

/** Both paths start below service/. */
function objectionInService(from, to) {
  const [[folder, feature], [toFolder, toFeature, inside = 'index']] = [from.split('/'), to.split('/')];
  if (toFolder === 'features' && toFeature) {
    if (folder === 'features' && feature === toFeature) return undefined;
    if (folder !== 'features' && !WIRING.includes(from)) return `${folder} knows no feature by name.`;
    return inside === 'index' ? undefined : `Of the ${toFeature} feature, only its index may be imported.`;
  }
  if (SHARED_IN_SERVICE.includes(toFolder)) return undefined;
  if (folder === 'features' || SHARED_IN_SERVICE.includes(folder))
    return `${folder} may not import the service's core. Use a context from contract/.`;
  if (folder === 'server' && toFolder !== 'server') return 'The server knows only contract/.';
  return to === 'features' && !WIRING.includes(from) ? `${folder} knows no feature by name.` : undefined;
}

/** Both paths start below sync/. The files at its top come last. */
function objectionInSync(from, to) {
  const [folder, toFolder] = [from, to].map((file) => file.split('/')[0]);
  const rankOf = (name) => (SYNC_FOLDERS.includes(name) ? SYNC_FOLDERS.indexOf(name) : Infinity);
  return rankOf(toFolder) > rankOf(folder) ? `sync/${folder} may not import sync/${toFolder}.` : undefined;
}

function objection(filename, source, onlyTypes) {
  const file = relativeTo(filename);
  const from = layerOf(file);
  if (source === 'vscode') return from.layer === 'editor' ? undefined : 'Only editor/ imports vscode.';
  if (source.startsWith('node:') && (from.layer === 'machine' || from.layer === 'webview')) {
    return `${from.layer} code also runs in a browser, so it imports nothing from Node.`;
  }
  if (!source.startsWith('.')) return undefined;
  const target = relativeTo(path.resolve(path.dirname(filename), source));
  const to = layerOf(target);
  if (file.startsWith(SERVICE) && target.startsWith(SERVICE))
    return objectionInService(file.slice(SERVICE.length), target.slice(SERVICE.length));
  if (file.startsWith(SYNC) && target.startsWith(SYNC))
    return objectionInSync(file.slice(SYNC.length), target.slice(SYNC.length));
  if (file === 'extension/client/api.ts' && target === `${SERVICE}features`)
    return onlyTypes ? undefined : 'Use "import type", so that no service code enters a client.';
  if (from.layer === 'webview' && PAGE_MESSAGES.includes(target) && onlyTypes) return undefined;
  if (from.layer === 'provider' && to.provider) {
    return from.provider === to.provider ? undefined : 'A provider never imports another.';
  }
  if (from.layer === to.layer || MAY_IMPORT[from.layer]?.includes(to.layer)) return undefined;
  return `${from.layer} may not import ${to.layer}.`;
}

/** Visitors that report whatever `object` says against an import. */
export function onEachImport(context, object) {
  const check = ({ source, importKind, exportKind }) => {
    const message =
      typeof source?.value === 'string' && object(source.value, (importKind ?? exportKind) === 'type');
    if (message) context.report({ node: source, message });
  };
  return {
    ImportDeclaration: check,
    ImportExpression: check,
    ExportAllDeclaration: check,
    ExportNamedDeclaration: check,
    TSImportType: check,
  };
}

export const layers = {
  create: (context) => onEachImport(context, (...imported) => objection(context.filename, ...imported)),
};
