import type * as vscode from 'vscode';

const VARIABLES = 'keyVariables';

/** API keys by their variable's name. The names are in plain storage, so no keyring is opened if there are none. */
export class Keys {
  constructor(
    private readonly secrets: vscode.SecretStorage,
    private readonly memory: vscode.Memento,
  ) {}

  async all(): Promise<Record<string, string>> {
    const keys: Record<string, string> = {};
    for (const variable of this.variables()) {
      const key = await this.secrets.get(variable);
      if (key) keys[variable] = key;
    }
    return keys;
  }

  /** An empty key is forgotten. */
  async set(variable: string, key: string): Promise<void> {
    const others = this.variables().filter((other) => other !== variable);
    await (key ? this.secrets.store(variable, key) : this.secrets.delete(variable));
    await this.memory.update(VARIABLES, key ? [...others, variable] : others);
  }

  private variables(): string[] {
    return this.memory.get<string[]>(VARIABLES, []);
  }
}
