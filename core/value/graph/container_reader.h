// Finds the elements of arrays and of the standard library's containers, and labels their blocks.
#pragma once

#include "value/graph/claims.h"

namespace padlens {

class ContainerReader {
 public:
  ContainerReader(Memory& memory, const BlockList& blocks, Shapes& shapes, Claims& claims)
      : memory_(memory),
        blocks_(blocks),
        shapes_(shapes),
        claims_(claims),
        word_(memory.word_size()) {}

  // `site` is any but a pointer of the object at `address`.
  void add_elements(uint64_t address, Site& site);
  // For a vector whose own members are in registers.
  void add_vector(AddressRange elements, Site& site);
  // Labels the blocks that are still waiting for their memory to be fetched.
  bool flush();

 private:
  // Elements in a row, which are expected to have a block to themselves.
  struct Storage {
    AddressRange elements;
    Site* site;
    Form form;
  };

  Route& route_for(Site& site, Form form, uint64_t offset);
  void add_soon(const Storage& storage);
  void add_storage(const Storage& storage);
  void add_index(uint64_t address, Site& site);
  void add_deque(uint64_t address, Site& site);
  bool add_node(uint64_t node, Site& site);
  void add_chain(uint64_t address, Site& site, uint64_t node);
  void add_buckets(uint64_t address, Site& site);
  void add_tree(Site& site, uint64_t root);
  void add_nodes(uint64_t address, Site& site);
  void add_choice(uint64_t address, const Site& site);

  Memory& memory_;
  const BlockList& blocks_;
  Shapes& shapes_;
  Claims& claims_;
  uint64_t word_;
  std::deque<uint64_t> nodes_;
  std::vector<Storage> waiting_;
};

}  // namespace padlens
