/* A step of an import that also moves the counter past ids that it does not write, and may write
 * erased ids. The payload is a dk_import_reservation, then that of an `import`. The answer is the
 * counter's last id before the step, then that of an `import`. */
#include "keystore/dimension/import_step.h"

static dk_status apply(dk_mutation *mutation) {
  dk_import_reservation reservation;
  reservation.last_id = dk_read_signed(&mutation->payload);
  reservation.earlier_last_id = dk_read_signed(&mutation->payload);
  reservation.checked_revision = dk_read_varint(&mutation->payload);
  return dk_import_apply(mutation, &reservation);
}

const dk_mutation_type dk_import_reserving_mutation = {.name = "import_reserving", .apply = apply};

void dk_import_reservation_put(dk_buffer *payload, const dk_import_reservation *reservation) {
  dk_buffer_put_signed(payload, reservation->last_id);
  dk_buffer_put_signed(payload, reservation->earlier_last_id);
  dk_buffer_put_varint(payload, reservation->checked_revision);
}
