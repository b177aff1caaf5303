"""The keys `softmax` and `sampling`, for models with a very wide output layer."""

from suite.config.schema import Config, SamplingKeys
from suite.core.errors import Refusal
from suite.core.sampling import MAX_TABLE_BITS, Sampling


def sampling_for(config: Config, dataset: str) -> Sampling | None:
    """None for the full softmax. It ignores `sampling`, so that one sweep can hold all kinds."""
    model, softmax, is_slide = config.model, config.softmax, config.framework.id == "slide"
    chosen = config.sampling.model_dump(exclude_none=True)
    if softmax == "auto":
        softmax = "hashed" if is_slide else "full"
    if not model.sampling:
        if softmax != "full" or chosen:
            raise Refusal(
                f"{model.id} has only a full softmax. Leave softmax and sampling out, or type "
                "model=xc_mlp."
            )
        return None
    if softmax == ("full" if is_slide else "hashed"):
        raise Refusal(
            "softmax=hashed is framework=slide's, and softmax=full the other frameworks'. Leave "
            "softmax out, or type softmax=sampled, which they all have."
        )
    if softmax == "full":
        return None
    listed = model.sampling.get(dataset) or model.sampling.get(model.reference.dataset, {})
    usual = SamplingKeys.of(listed, "model.sampling").model_dump(exclude_none=True)
    values = {"active": 1024, **usual, **chosen}
    sampling = Sampling(softmax, shared=not is_slide, **values)
    if sampling.table_bits > MAX_TABLE_BITS:
        most = sampling.hashes * MAX_TABLE_BITS // sampling.table_bits
        raise Refusal(
            f"sampling.hashes={sampling.hashes} of {sampling.hash} would make 2^{sampling.table_bits} "
            f"buckets a table, and the limit is 2^{MAX_TABLE_BITS}. Type {most} or fewer."
        )
    return sampling
