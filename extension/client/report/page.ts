// What the editor and the report's page tell each other. The page shows every text as text.

export interface PageRow {
  level: 'alarm' | 'notice' | 'plain';
  branch: string;
  subject: string;
  detail: string;
  /** What a click on it does, if anything. */
  action?: string;
}

export interface ToReportPage {
  heading: string;
  when: string;
  sections: { title: string; rows: PageRow[]; notes: string[] }[];
  provenance: string[];
  /** Whether there is more to show than this. */
  isBrief: boolean;
}

export type FromReportPage = { kind: 'ready' | 'expand' } | { kind: 'open'; section: number; row: number };
