// The shapes that the scripts get from Python, and the libraries of ../vendor.

declare const d3: typeof import("d3-array") &
  typeof import("d3-format") &
  typeof import("d3-sankey") &
  typeof import("d3-scale") &
  typeof import("d3-selection") &
  typeof import("d3-shape") &
  typeof import("d3-zoom") &
  typeof import("d3-time-format");

declare const dagre: typeof import("@dagrejs/dagre");

/** What an element can be given to hold. Anything false is left out. */
type Content = Node | string | false | 0 | null | undefined | Content[];
type Attributes = Record<string, any>;
type View = { kicker?: string; title: string; subject?: string; content: Content };

type Page<T> = { items: T[]; total: number };
type Dollars = number | null;
type Amount = { asset: string; symbol: string; amount: string; usd: Dollars };
type Ending = { address: string; outcome: string; usd: Dollars; amounts: Amount[] };
type SeedEnding = Ending & { seed: string; link?: number | null };
type Mark = { address: string; kind: string; note: string; name: string };
type Service = { kind: string; owner: string; transfers: number };
type Match = { id: string; name: string | null; fit: string };
type Lead = Amount & { via: string; target: string; grounds: string; tx_hashes: string[]; followed: boolean };

interface Leg extends Amount {
  source: string;
  target: string;
  traced: string;
  traced_usd: Dollars;
  block: number;
  time: string;
  tx_hash: string;
  kind: string;
  position: number;
  rule: string | null;
  /** In a file: the last link of its path. */
  link?: number | null;
}

interface Party {
  address: string;
  hop: number;
  role: string;
  stop?: string | null;
  name?: string | null;
  owner?: string | null;
  complete: boolean;
  expanded: boolean;
  standing: string;
  basis: string;
  transfers: number;
  flows: Record<"asset" | "symbol" | "received" | "traced_in" | "sent" | "traced_out", string>[];
}

interface AddressDetails {
  listings: { source: string; category: string; name: string; listed_on: string | null; first_seen: string }[];
  outcomes: Record<string, Dollars>;
  endings: Ending[];
  leads: Lead[];
  paths_from_seeds: Leg[][];
  paths_to_seeds: Leg[][];
  ranked?: { rank: number; score: number; reasons: string[] };
  score?: { verdict: string; score: number | null; reasons: string[] };
  unsearched?: boolean;
}

interface Box {
  id: string;
  column: number;
  kind: string;
  value: number;
  count: number;
  address: string | null;
  name: string | null;
  is_incomplete: boolean;
}

interface Timeline {
  times: number[];
  lines: Record<string, number[]>;
  totals: Record<string, number>;
  relayed: number[];
  is_cut: boolean;
}

interface Chart {
  asset: string;
  symbol: string;
  flow: { columns: string[]; boxes: Box[]; bands: [number, number, number][]; undrawn: number };
  timeline: Timeline | null;
}

type Side = "payers" | "recipients";

interface Flow {
  source: string;
  target: string;
  transfers: number;
  usd: Dollars;
  traced_usd: Dollars;
  amounts: { asset: string; symbol: string; amount: string; traced: string }[];
}

type Network = { addresses: string[]; flows: Flow[] } & Record<Side, Record<string, number>>;
type Card = { party: Party; x: number; y: number };
/** Its `tips` are its start and its end, each with the way that a head would point there: 1 is right. */
type Route = { flow: Flow; back?: Flow; path: string; label?: number[]; tips: { at: number[]; way: number }[] };
type Layout = {
  cards: Card[];
  routes: Route[];
  headings: { text: string; x: number }[];
  width: number;
  height: number;
};

/** What both pages are told: see `shared_data` in overview.py. */
interface PageData {
  is_live: boolean;
  graph: string;
  version?: string;
  max_calls?: number | null;
  outcomes: Record<string, string>;
  inferences: Record<string, string>;
  outcome_amounts: Record<string, Amount[]>;
  marks: Mark[];
  notes: Record<string, { name: string; note: string }>;
  seeds: number;
  at_seeds: Omit<Ending, "outcome">[];
  lists_all_at_seeds: boolean;
  services: Service[];
}

/** What only a file carries: see `FileData` in data.py. */
interface Carried {
  is_whole: boolean;
  assets: { id: string; symbol: string }[];
  standings: { standing: string; basis: string }[];
  nodes: any[];
  edges: Record<keyof Leg | "timestamp" | "is_sweep", any[]>;
  links: [edge: number, nearer: number, rule: string | null][];
  charts: Chart[];
  first_addresses: string[];
  lists: Record<string, Page<any>>;
  endings: Ending[];
  seed_endings: SeedEnding[];
  seed_links: (number | null)[];
  counts: Record<string, number>;
}

type Paged<Wanted, Item> = (wanted: Wanted, skip: number, limit: number) => Promise<Page<Item>>;

/** The file answers from what it carries, and the live page asks its server. */
interface Source {
  isWhole: boolean;
  /** It knows every address of the trail that an answer has named. */
  party(address: string): Party | undefined;
  address(address: string): Promise<AddressDetails | undefined>;
  charts(): Promise<Chart[]>;
  pathOf(leg: Leg): Promise<Leg[] | null>;
  pathBetween(ending: SeedEnding): Promise<Leg[] | null>;
  /** With no addresses, it takes those of the largest flows. */
  network(addresses?: string[]): Promise<Network>;
  flowsOf: Paged<{ address: string; side: Side }, Flow>;
  transfersBetween: Paged<{ from: string; to: string }, Leg>;
  list: Paged<string, any>;
  search: Paged<string, Match>;
  endings: Paged<{ outcome?: string; kind?: string; owner?: string }, Ending>;
  seedEndings: Paged<{ seed?: string; address?: string }, SeedEnding>;
  transfersOf: Paged<string, Leg>;
  transfersIn: Paged<string, Leg>;
  transfersInto: Paged<Service, Leg>;
}
