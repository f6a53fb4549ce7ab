/** This computer lacks a tool that a step needs. Nothing is wrong with the source. The message has the remedy. */
export class Lacking extends Error {}
