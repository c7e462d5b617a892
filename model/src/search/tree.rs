//! The bookkeeping of every breadth-first search: what has been reached, how, and what is next.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// A state's number in a search. A lower number is never further from the start.
pub type StateId = u32;

/// The nodes reached so far, each once, with the edge that first reached it.
///
/// The caller takes each node in turn, and says which others it reaches.
pub struct Tree<Node, Edge> {
    nodes: Vec<Node>,
    /// `None` for a root.
    arrivals: Vec<Option<(StateId, Edge)>>,
    ids: HashTable<StateId>,
    /// The nodes below this have been taken.
    taken: usize,
}

#[inline]
fn hash(node: &impl Hash) -> u64 {
    FixedState::default().hash_one(node)
}

impl<Node: Hash + Eq, Edge> Tree<Node, Edge> {
    /// A search that begins at each of `roots`.
    pub fn new(roots: impl IntoIterator<Item = Node>) -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            arrivals: Vec::new(),
            ids: HashTable::new(),
            taken: 0,
        };
        roots.into_iter().for_each(|it| _ = tree.add(it, None));
        tree
    }

    /// Notes that `edge` leads from `from` to `node`. Gives that node's number.
    #[inline]
    pub fn reach(&mut self, from: StateId, edge: Edge, node: Node) -> StateId {
        self.add(node, Some((from, edge)))
    }

    #[inline]
    fn add(&mut self, node: Node, arrival: Option<(StateId, Edge)>) -> StateId {
        let at = |id: &StateId| &self.nodes[*id as usize];
        match (self.ids).entry(hash(&node), |id| *at(id) == node, |id| hash(at(id))) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => {
                let id = *place.insert(self.nodes.len() as StateId).get();
                self.nodes.push(node);
                self.arrivals.push(arrival);
                id
            }
        }
    }

    /// The number of the nearest node that has not been taken yet.
    #[inline]
    pub fn next_id(&mut self) -> Option<StateId> {
        let id = (self.taken < self.nodes.len()).then_some(self.taken as StateId)?;
        self.taken += 1;
        Some(id)
    }

    /// As [`Self::next_id`], with the node.
    #[inline]
    pub fn take_next(&mut self) -> Option<(StateId, Node)>
    where
        Node: Copy,
    {
        self.next_id().map(|id| (id, self.nodes[id as usize]))
    }

    /// How many nodes have been taken.
    pub fn taken(&self) -> usize {
        self.taken
    }

    /// Indexed by [`StateId`].
    #[inline]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The number of `node`, if it has been reached.
    #[inline]
    pub fn id_of(&self, node: &Node) -> Option<StateId> {
        let is_it = |id: &StateId| self.nodes[*id as usize] == *node;
        self.ids.find(hash(node), is_it).copied()
    }

    /// From `id` back to its root: each edge, after the node that it leaves.
    pub fn way_back(&self, id: StateId) -> impl Iterator<Item = &(StateId, Edge)> {
        let arrival = |id: StateId| self.arrivals[id as usize].as_ref();
        std::iter::successors(arrival(id), move |(from, _)| arrival(*from))
    }

    /// The edges of a shortest path from a root to `id`.
    pub fn path_to(&self, id: StateId) -> Vec<Edge>
    where
        Edge: Clone,
    {
        let mut path = Vec::from_iter(self.way_back(id).map(|(_, edge)| edge.clone()));
        path.reverse();
        path
    }
}
