"""Networks of the real architectures, with a few random weights, saved as their libraries save them."""

import torch
import transformers as tf

NAMES = {0: "road", 1: "sky", 2: "car"}


def saved(folder, kind, config, processor=None, seed=0):
    torch.manual_seed(seed)
    network = kind(config).eval()
    for parameter in network.parameters():  # The usual small weights would give one class everywhere.
        if parameter.ndim > 1:
            torch.nn.init.kaiming_normal_(parameter)
    network.save_pretrained(folder)
    if processor:
        processor.save_pretrained(folder)
    return folder


def segformer(folder, seed=0, kind=tf.SegformerForSemanticSegmentation):
    config = tf.SegformerConfig(
        depths=[1] * 4, hidden_sizes=[8] * 4, num_attention_heads=[1] * 4, decoder_hidden_size=8, id2label=NAMES
    )
    return saved(folder, kind, config, tf.SegformerImageProcessorPil(size={"height": 64, "width": 64}), seed)


def mask2former(folder):
    stages = ["stage1", "stage2", "stage3", "stage4"]
    backbone = tf.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_features=stages)
    widths = dict.fromkeys(["feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"], 32)
    config = tf.Mask2FormerConfig(
        backbone_config=backbone, encoder_layers=1, decoder_layers=2, num_queries=6, id2label=NAMES, **widths
    )
    processor = tf.Mask2FormerImageProcessorPil(size={"height": 64, "width": 64})
    return saved(folder, tf.Mask2FormerForUniversalSegmentation, config, processor)


def dinov2(folder):
    config = tf.Dinov2Config(hidden_size=40, num_hidden_layers=1, num_attention_heads=1, patch_size=2, image_size=8)
    return saved(folder, tf.Dinov2Model, config)


def sam(folder):
    vision = tf.SamVisionConfig(
        hidden_size=16,
        output_channels=32,
        num_hidden_layers=1,
        num_attention_heads=1,
        image_size=128,
        window_size=2,
        global_attn_indexes=[0],
        num_pos_feats=16,
    )
    prompts = tf.SamPromptEncoderConfig(hidden_size=32, image_size=128)
    decoder = tf.SamMaskDecoderConfig(hidden_size=32, mlp_dim=32, num_attention_heads=1, iou_head_hidden_dim=8)
    config = tf.SamConfig(vision_config=vision, prompt_encoder_config=prompts, mask_decoder_config=decoder)
    return saved(folder, tf.SamModel, config)
