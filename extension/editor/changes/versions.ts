import type * as vscode from 'vscode';
import { withKind } from '../../client/entry-kinds';
import { ReadOnlyFiles } from '../read-only-files';
import type { ServiceConnection } from '../service-connection';
import { CHANGE_SCHEME, sideOf } from './change';

/** The two sides of a pending change. */
export class Versions extends ReadOnlyFiles {
  constructor(private readonly connection: ServiceConnection) {
    super(CHANGE_SCHEME);
  }

  protected async load(uri: vscode.Uri): Promise<Uint8Array> {
    const { sandbox, path, side, version, kinds } = sideOf(uri);
    const content = await (await this.connection.client()).readVersion(sandbox, path, side, version);
    return kinds ? withKind(content, ...kinds) : content;
  }
}
