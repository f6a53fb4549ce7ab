/** What bubblewrap is given besides its standard streams. Seatbelt gets only `report`. */
export const DESCRIPTOR = {
  /** It says there which process is the namespace's first. */
  info: 3,
  /** The agent says there what it reached of the canaries. */
  report: 4,
  /** It reads from this the lowest port that may be listened on. */
  lowestPort: 5,
  /** It reads the seccomp filter from this. */
  filter: 6,
};
