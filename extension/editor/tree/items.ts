// How each row of the Sandboxes tree looks. The words in a `contextValue` switch on menus in package.json.
import * as vscode from 'vscode';
import type { SandboxInfo, Tombstone } from '../../client/api';
import { syncProblem } from '../../client/sync-summary';
import { nameOf } from '../../sandbox/paths';
import { byteSize } from '../../sandbox/text';
import {
  MODE_TEXTS,
  STATE_APPEARANCES,
  summaryOf,
  syncAction,
  syncAppearance,
  type Appearance,
} from '../describe';
import { plain, plainLines } from '../plain-text';
import { availabilityOf, isUsable, canPause, canResume, lacksKey } from '../sandbox-state';
import { sandboxUri } from '../workspace';
import type { Node } from './nodes';

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

interface Row extends Omit<vscode.TreeItem, 'label' | 'description' | 'tooltip'> {
  label: string;
  description?: string;
  tooltip?: (string | undefined)[];
  look?: Omit<Appearance, 'text'>;
}

export function treeItem(node: Node): vscode.TreeItem {
  const { id, label, description, tooltip = [label, description], look, ...rest } = rowOf(node);
  const color = look?.severity && new vscode.ThemeColor(`list.${look.severity}Foreground`);
  return {
    id: ['sandbox' in node ? `${node.sandbox.name}/${node.sandbox.identity}` : '', node.kind, id].join('/'),
    label: plain(label),
    description: description && plain(description),
    tooltip: plainLines(tooltip),
    iconPath: look && new vscode.ThemeIcon(look.icon, color),
    ...rest,
  };
}

function rowOf(node: Node): Row {
  switch (node.kind) {
    case 'sandbox':
      return sandboxRow(node.sandbox);
    case 'sync':
      return syncRow(node.sandbox);
    case 'tombstone':
      return tombstoneRow(node.tombstone);
    case 'terminal':
      return {
        id: node.terminal.id,
        label: (node.terminal.runsProgram && node.sandbox.agent?.title) || `Terminal ${node.terminal.number}`,
        description: node.terminal.viewers === 0 ? 'in the background' : undefined,
        look: { icon: 'terminal' },
        contextValue: 'terminal',
        command: { title: 'Show Terminal', command: 'sandpiper.showTerminal', arguments: [node] },
      };
    case 'screen':
      return {
        label: 'Screen',
        look: { icon: 'device-desktop' },
        command: { title: 'Show Screen', command: 'sandpiper.showScreen', arguments: [node] },
      };
    case 'network':
      return {
        label: 'Network',
        description: 'by permission',
        look: { icon: 'globe' },
        command: { title: 'Network List', command: 'sandpiper.network', arguments: [node] },
      };
    case 'secret':
      return {
        id: node.secret.name,
        label: node.secret.name,
        description: node.secret.hasValue
          ? `secret for ${node.secret.hosts.join(', ')}`
          : 'has no value: choose to give it',
        look: node.secret.hasValue ? { icon: 'key' } : { icon: 'key', severity: 'warning' },
        contextValue: 'secret',
        command: node.secret.hasValue
          ? undefined
          : { title: 'Add Secret', command: 'sandpiper.addSecret', arguments: [node] },
      };
    case 'port':
      return {
        id: `${node.port.port}`,
        label: `Port ${node.port.port}`,
        description: [node.port.url ?? 'not forwarded', ...(node.port.listening ? [] : ['no server'])].join(
          ' · ',
        ),
        look: { icon: 'plug' },
        contextValue: node.port.url ? 'port forwarded' : 'port',
      };
    case 'checkpoint':
      return {
        id: node.checkpoint.label,
        label: node.checkpoint.label,
        description: new Date(node.checkpoint.createdAt).toLocaleString(),
        look: { icon: 'bookmark' },
        contextValue: 'checkpoint',
      };
    case 'folder':
    case 'file':
      return node.path === ''
        ? { label: 'Files', look: { icon: 'files' }, collapsibleState: Collapsed, contextValue: 'files' }
        : entryRow(node.sandbox.name, node.path, node.kind);
    case 'details':
      return { label: 'Details', look: { icon: 'info' }, collapsibleState: Collapsed };
    case 'isolation':
      return {
        label: node.sandbox.isolated ? 'Isolated' : 'Not isolated',
        description: node.sandbox.isolation,
        look: node.sandbox.isolated ? { icon: 'shield' } : { icon: 'unlock', severity: 'warning' },
      };
    case 'transport':
      return {
        label: `Transport: ${node.sandbox.transport}`,
        description: node.sandbox.transportReason,
        look: { icon: 'arrow-swap' },
      };
    case 'disk':
      return {
        label: `Disk: ${byteSize(node.bytes)}`,
        description: 'of this computer',
        look: { icon: 'database' },
      };
    case 'extraFolder':
      return {
        id: node.name,
        label: `../${node.name}`,
        description: `read-only copy of ${node.folder}`,
        look: { icon: 'folder-library' },
      };
    case 'capability': {
      const availability = availabilityOf(node.sandbox, node.capability);
      return {
        id: node.capability,
        label: spelledOut(node.capability),
        description: availability.available ? undefined : `no: ${availability.reason}`,
        look: { icon: availability.available ? 'check' : 'dash' },
      };
    }
    case 'note':
      return { id: node.id, label: '', description: node.text, tooltip: [node.text] };
    case 'disconnected':
      return {
        label: 'Start the service',
        description: node.text,
        look: { icon: 'play' },
        command: { title: 'Refresh', command: 'sandpiper.refresh' },
      };
  }
}

function sandboxRow(sandbox: SandboxInfo): Row {
  const summary = summaryOf(sandbox, Date.now());
  const flags = {
    sandbox: true,
    usable: isUsable(sandbox),
    synced: sandbox.sync,
    agent: isUsable(sandbox) && sandbox.sync && sandbox.agent,
    pausable: canPause(sandbox),
    resumable: canResume(sandbox),
    checkpointable: isUsable(sandbox) && sandbox.capabilities.checkpoint.available,
    templatable: isUsable(sandbox) && availabilityOf(sandbox, 'templates').available,
    keepsSecrets: isUsable(sandbox) && availabilityOf(sandbox, 'secrets').available,
    forwardable: isUsable(sandbox) && sandbox.capabilities.ports.available,
    searchable: isUsable(sandbox) && sandbox.capabilities.search.available,
    committable: isUsable(sandbox) && sandbox.sync && sandbox.capabilities.git.available,
    needsKey: lacksKey(sandbox),
  };
  return {
    label: sandbox.name,
    description: summary,
    tooltip: [
      `${sandbox.name}: ${summary}`,
      sandbox.detail,
      sandbox.isolation || undefined,
      sandbox.adopted ? 'Adopted: Sandpiper did not create it.' : undefined,
    ],
    look: STATE_APPEARANCES[sandbox.state],
    collapsibleState: Expanded,
    contextValue: Object.entries(flags)
      .flatMap(([flag, isSet]) => (isSet ? [flag] : []))
      .join(' '),
  };
}

function syncRow({ name, sync }: SandboxInfo): Row {
  if (!sync) return { label: 'No synced folder', look: { icon: 'sync-ignored' } };
  const look = syncAppearance(sync);
  const problem = syncProblem(sync);
  return {
    label: look.text,
    description: problem ?? `· ${sync.mode} mode`,
    tooltip: [`Syncs with ${sync.folder}: ${MODE_TEXTS[sync.mode]}.`, problem],
    look,
    contextValue: 'syncStatus synced',
    // Looking at the tree never wakes a sandbox, and neither does selecting a row that has nothing to show.
    command:
      problem || syncAction(sync).command !== 'sandpiper.sync'
        ? { ...syncAction(sync), arguments: [name] }
        : undefined,
  };
}

function entryRow(name: string, path: string, kind: 'folder' | 'file'): Row {
  const resourceUri = sandboxUri(name, path);
  const row = { id: path, label: nameOf(path), tooltip: [path], resourceUri, contextValue: 'entry' };
  return kind === 'folder'
    ? { ...row, collapsibleState: Collapsed }
    : { ...row, command: { title: 'Open', command: 'vscode.open', arguments: [resourceUri] } };
}

function tombstoneRow({ identity, name, provider, id, reason }: Tombstone): Row {
  return {
    id: identity,
    label: name,
    description: `may still exist · ${provider}`,
    tooltip: [`Sandpiper goes on trying to remove ${id ?? name} from ${provider}.`, reason],
    look: { icon: 'history', severity: 'warning' },
    contextValue: 'tombstone',
  };
}

/** `nativeSyncIn` reads as "Native sync in". */
function spelledOut(identifier: string): string {
  const words = identifier.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}
