const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL/i;
/** Shorter values are flags such as "true", and hiding those would garble every message. */
const SHORTEST_SECRET = 8;

/** What clients have sent of their environment and their keys. It is never stored. */
export class ClientEnvironment {
  /** A client that lacks a variable, such as SSH_AUTH_SOCK, does not take it from the sandboxes that use it. */
  private variables: Record<string, string | undefined> = {};
  private readonly secrets = new Set<string>();

  get current(): Readonly<Record<string, string | undefined>> {
    return this.variables;
  }

  /** A shell whose key is set to nothing has not asked for a window's key to be forgotten. */
  addInherited(variables: Record<string, string>): void {
    const given = Object.entries(variables).filter(([name, value]) => value || !SECRET_NAME.test(name));
    this.add(Object.fromEntries(given));
  }

  /** An empty value unsets its variable. */
  add(variables: Record<string, string>): void {
    const entries = Object.entries(variables).map(([name, value]) => [name, value || undefined] as const);
    this.variables = { ...this.variables, ...Object.fromEntries(entries) };
    for (const [name, value] of entries) {
      if (value && value.length >= SHORTEST_SECRET && SECRET_NAME.test(name)) this.secrets.add(value);
    }
  }

  readonly redact = (text: string): string => {
    for (const secret of this.secrets) text = text.replaceAll(secret, '[secret]');
    return text.replace(/(\w:\/\/)[^\s/@]{1,512}@/g, '$1[secret]@');
  };
}
