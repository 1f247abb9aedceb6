/* The geometry of one tile: where its operands lie, how they move, and the loops of its product.
 * An operand is used in place, or staged: held densely in a slot of the workspace. */
#ifndef WEFT_CONTRACT_TILE_H
#define WEFT_CONTRACT_TILE_H

#include "contract/tiling.h"

typedef struct weft_tile {
    const weft_tiling *tiling;
    int64_t spans[WEFT_MAX_LABELS];
} weft_tile;

/* All that one owner holds of an operand's tile. The owner is the nest's source, and the slot its
 * target. */
typedef struct weft_block_move {
    weft_address address;
    int64_t slot_offset;
    weft_nest nest;
} weft_block_move;

weft_tile weft_tile_at(const weft_tiling *tiling, int64_t number);

/* The number of the part of the operand that the tile has. */
int64_t weft_tile_part(const weft_tile *tile, int operand);

/* The number of rows, columns, terms and batch entries. */
void weft_tile_sizes(const weft_tile *tile, int64_t sizes[WEFT_GROUPS]);

/* Whether the tiles' spans differ only in where they start. */
bool weft_tiles_are_congruent(const weft_tile *one, const weft_tile *other);

/* Where an operand that is not scattered starts. */
weft_address weft_tile_address(const weft_tile *tile, int operand);

/* The moves that fill the operand's slot. */
int64_t weft_tile_move_count(const weft_tile *tile, int operand);
void weft_tile_move(const weft_tile *tile, int operand, int64_t index, weft_block_move *move);

/* Only a move's owner and its number of elements, which is much quicker. */
int64_t weft_tile_move_size(const weft_tile *tile, int operand, int64_t index, int *owner);

/* The product's loops, always in the order of the labels. Leaves its operands alone. */
void weft_tile_product(const weft_tile *tile, const bool staged[WEFT_OPERANDS],
                       weft_product *product);

/* The loops of a copy to the output from a permutation's input, or from a staged output. */
void weft_tile_to_output(const weft_tile *tile, int source, bool source_staged, bool output_staged,
                         weft_nest *nest);

#endif
