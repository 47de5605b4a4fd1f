/* Natural loops, from dominators as Cooper, Harvey and Kennedy compute them. Nothing recurses. */
#include "base/memory.h"
#include "decode/flow.h"

#define NO_BLOCK UINT32_MAX

struct node {
    uint32_t region;    /* counts from 1: the search that reached it, each from a root of its own */
    uint32_t order;     /* in postorder, so that a dominator's is higher */
    uint32_t dominator; /* the nearest; a root's is itself */
    uint32_t next_edge;
    uint32_t first_predecessor, end_predecessor;
};

struct graph {
    struct flow *flow;
    struct node *nodes;
    uint32_t *predecessors;
    VECTOR(uint32_t) postorder;
    VECTOR(uint32_t) pending;
};

static void search_from(struct graph *graph, uint32_t root) {
    const struct flow *flow = graph->flow;
    struct node *nodes = graph->nodes;
    if (nodes[root].region)
        return;
    nodes[root].region = root + 1;
    nodes[root].dominator = root;
    vector_push(&graph->pending, root);
    while (graph->pending.count > 0) {
        uint32_t block = *vector_last(&graph->pending);
        uint32_t edge = flow->blocks.items[block].first_edge + nodes[block].next_edge++;
        if (edge == flow->blocks.items[block].end_edge) {
            nodes[block].order = graph->postorder.count;
            vector_push(&graph->postorder, block);
            graph->pending.count--;
        } else if (!nodes[flow->successors.items[edge]].region) {
            uint32_t next = flow->successors.items[edge];
            nodes[next].region = root + 1;
            nodes[next].dominator = NO_BLOCK;
            vector_push(&graph->pending, next);
        }
    }
}

/* Edges between regions are left out. */
static void list_predecessors(struct graph *graph) {
    const struct flow *flow = graph->flow;
    struct node *nodes = graph->nodes;
    vector_each (successor, &flow->successors)
        nodes[*successor].end_predecessor++;
    for (uint32_t block = 0, used = 0; block < flow->blocks.count; block++) {
        nodes[block].first_predecessor = used;
        used += nodes[block].end_predecessor;
        nodes[block].end_predecessor = nodes[block].first_predecessor;
    }
    for (uint32_t from = 0; from < flow->blocks.count; from++) {
        const struct flow_block *block = &flow->blocks.items[from];
        for (uint32_t edge = block->first_edge; edge < block->end_edge; edge++) {
            struct node *to = &nodes[flow->successors.items[edge]];
            if (to->region == nodes[from].region)
                graph->predecessors[to->end_predecessor++] = from;
        }
    }
}

static uint32_t common_dominator(const struct node *nodes, uint32_t a, uint32_t b) {
    while (a != b) {
        if (nodes[a].order < nodes[b].order)
            a = nodes[a].dominator;
        else
            b = nodes[b].dominator;
    }
    return a;
}

static void find_dominators(struct graph *graph) {
    struct node *nodes = graph->nodes;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = graph->postorder.count; i-- > 0;) {
            uint32_t block = graph->postorder.items[i], best = NO_BLOCK;
            struct node *node = &nodes[block];
            if (node->dominator == block)
                continue;
            for (uint32_t p = node->first_predecessor; p < node->end_predecessor; p++) {
                uint32_t from = graph->predecessors[p];
                if (nodes[from].dominator != NO_BLOCK)
                    best = best == NO_BLOCK ? from : common_dominator(nodes, best, from);
            }
            changed |= node->dominator != best;
            node->dominator = best;
        }
    }
}

static bool closes_loop(const struct graph *graph, uint32_t from, uint32_t header) {
    const struct flow *flow = graph->flow;
    if (flow->instructions.items[flow->blocks.items[from].end - 1].transfer ==
        TRANSFER_COMPUTED_JUMP)
        return false;
    while (graph->nodes[from].order < graph->nodes[header].order)
        from = graph->nodes[from].dominator;
    return from == header;
}

/* Walks back from the pending blocks to the header. Inner loops exist already, and are adopted. */
static void fill_loop(struct graph *graph, uint32_t header) {
    struct flow *flow = graph->flow;
    uint32_t loop = flow->blocks.items[header].loop = flow->loops.count;
    vector_push(&flow->loops, (struct flow_loop){header});
    while (graph->pending.count > 0) {
        uint32_t block = graph->pending.items[--graph->pending.count];
        uint32_t inner = flow->blocks.items[block].loop;
        while (flow->loops.items[inner].parent)
            inner = flow->loops.items[inner].parent;
        if (inner == loop)
            continue;
        if (inner) {
            flow->loops.items[inner].parent = loop;
            block = flow->loops.items[inner].header;
        } else {
            flow->blocks.items[block].loop = loop;
        }
        const struct node *node = &graph->nodes[block];
        for (uint32_t p = node->first_predecessor; p < node->end_predecessor; p++)
            vector_push(&graph->pending, graph->predecessors[p]);
    }
}

void flow_find_loops(struct flow *flow, uint32_t entry_block) {
    AUTO(free) struct node *nodes = NEW_ARRAY(struct node, flow->blocks.count);
    AUTO(free) uint32_t *predecessors = NEW_ARRAY(uint32_t, flow->successors.count);
    struct graph graph = {flow, nodes, predecessors};
    vector_reserve(&graph.postorder, flow->blocks.count);
    vector_reserve(&graph.pending, flow->blocks.count);
    search_from(&graph, entry_block);
    for (uint32_t block = 0; block < flow->blocks.count; block++)
        if (!flow->instructions.items[flow->blocks.items[block].end - 1].is_padding)
            search_from(&graph, block);
    list_predecessors(&graph);
    find_dominators(&graph);
    vector_resize(&flow->loops, 1);
    vector_each (header, &graph.postorder) {
        for (uint32_t p = nodes[*header].first_predecessor; p < nodes[*header].end_predecessor; p++)
            if (closes_loop(&graph, predecessors[p], *header))
                vector_push(&graph.pending, predecessors[p]);
        if (graph.pending.count > 0)
            fill_loop(&graph, *header);
    }
    vector_deinit(&graph.postorder);
    vector_deinit(&graph.pending);
}
